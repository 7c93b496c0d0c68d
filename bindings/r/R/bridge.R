# Calls to the Rust library.

# `request` has `settings`, and perhaps `tables` (data frames or paths) and `records` (bytes).
send_request <- function(command, request) {
  settings <- request$settings
  if (is.null(settings[["threads"]])) settings[["threads"]] <- getOption("hectad.threads")
  tables <- list()
  for (name in names(request$tables)) {
    table <- request$tables[[name]]
    if (is_path(table)) {
      settings[[name]] <- table
    } else if (!is.null(table)) {
      tables[[name]] <- if (inherits(table, "hectad_columns")) table else as_columns(table, name)
    }
  }

  bar <- NULL
  on.exit(if (!is.null(bar)) close(bar))
  start <- Sys.time()
  report_progress <- function(done, total) {
    if ((interactive() || isatty(stderr())) && difftime(Sys.time(), start, units = "secs") > 2) {
      if (is.null(bar)) bar <<- utils::txtProgressBar(0, total, style = 3, file = stderr())
      utils::setTxtProgressBar(bar, done)
    }
  }
  reply <- .Call(
    "call_bridge", command, as_settings(settings), tables, report_progress, request$records,
    PACKAGE = "hectad"
  )
  if (!is.null(reply$error)) stop_with_error(reply$error, kind = reply$kind)
  for (note in reply$fields$notes) message(note)
  reply$tables <- lapply(reply$tables, as_data_frame)
  reply
}

is_path <- function(x) is.character(x) && is.null(dim(x))

stop_with_error <- function(..., kind = "input") {
  stop(errorCondition(paste0(...), class = c(sprintf("hectad_%s_error", kind), "hectad_error")))
}

as_settings <- function(settings) {
  settings <- settings[!vapply(settings, is.null, NA)]
  if (length(settings) && (is.null(names(settings)) || !all(nzchar(names(settings))))) {
    stop_with_error("every option needs a name, as in season = 2020")
  }
  for (index in seq_along(settings)) {
    settings[[index]] <- as_setting(settings[[index]], names(settings)[index])
  }
  settings
}

as_setting <- function(value, name) {
  if (inherits(value, "formula")) {
    if (length(value) != 2) stop_with_error("`", name, "` must have no left side, as in ~ habitat")
    value <- deparse1(value)
    if (grepl("::", value, fixed = TRUE)) value <- gsub("\\b(base|splines|stats)::", "", value)
  }
  if (inherits(value, "crs")) value <- value$epsg
  if (inherits(value, c("Date", "POSIXt"))) value <- format(value, "%Y-%m-%d")
  if (name == "column") {
    return(as_settings(as.list(value)))
  }
  if (is.list(value)) value <- unlist(value)
  if (!is.atomic(value) || anyNA(value)) stop_with_error("`", name, "` must be a vector with no NA")
  if (is.factor(value)) value <- as.character(value)
  if (!is.character(value)) {
    return(as.vector(value))
  }
  value <- as_utf8(value, name)
  # No formula starts as a path in the home directory does.
  is_home <- value == "~" | startsWith(value, "~/") | startsWith(value, "~\\")
  if (any(is_home)) value[is_home] <- enc2utf8(path.expand(value[is_home]))
  value
}

as_utf8 <- function(text, name) {
  is_valid <- validEnc(text)
  text <- enc2utf8(text)
  if (!all(is_valid, validUTF8(text))) {
    stop_with_error(
      "`", name, "` has text that is not valid in its encoding; read the file again and name ",
      "its encoding, as in fileEncoding = \"windows-1252\""
    )
  }
  text
}

# A request to read `data`, whatever it is.
build_read_request <- function(data, settings) {
  tables <- list(sites = settings[["sites"]])
  settings[["sites"]] <- NULL
  if (inherits(data, "hectad_records")) {
    return(list(settings = settings, tables = tables, records = attr(data, "records")))
  }
  if (is_path(data)) {
    settings[["_files"]] <- data
  } else if (isS4(data) && !is.data.frame(data)) {
    tables$data <- unmarked_visits(data)
    settings$column <- unmarked_roles
  } else if (is.null(data)) {
    stop_with_error("`data` is NULL; give paths, a data frame, or what read_records() returned")
  } else {
    tables$data <- data
  }
  list(settings = settings, tables = tables)
}

# A list of the command's JSON and tables, which prints as its summary.
as_result <- function(reply, class) {
  values <- reply$fields$json
  values[names(reply$tables)] <- reply$tables
  structure(values, summary = reply$fields$summary, class = c(class, "hectad_result"))
}

print.hectad_result <- function(x, ...) {
  cat(attr(x, "summary"))
  invisible(x)
}

summary.hectad_result <- function(object, ...) object
