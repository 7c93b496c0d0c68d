# One species' fit, and what is made from it.

occupancy <- function(data, psi = NULL, p = NULL, model = "anchored", species = NULL, ...) {
  settings <- c(split_formulas(psi, p), list(model = model, species = species, ...))
  fit_with_settings(data, settings, match.call())
}

# unmarked writes both in one formula, as ~ detection ~ occupancy.
split_formulas <- function(psi, p) {
  if (is.character(psi) && any(grepl("^[[:alpha:]]+( [[:alpha:]]+)+$", psi))) {
    stop_with_error("`psi` is a formula; to choose a species, write species = ", deparse1(psi))
  }
  is_double <- inherits(psi, "formula") && length(psi) == 3 && is.call(psi[[2]]) &&
    identical(psi[[2]][[1]], quote(`~`))
  if (is_double && is.null(p)) {
    return(list(psi = eval(call("~", psi[[3]])), p = eval(psi[[2]])))
  }
  list(psi = psi, p = p)
}

fit_with_settings <- function(data, settings, call) {
  # As text, a formula does not drag its environment into a saved fit.
  is_formula <- vapply(settings, inherits, NA, "formula")
  settings[is_formula] <- as_settings(settings[is_formula])
  # A data.table can be changed in place.
  if (inherits(data, "data.table")) data <- as.data.frame(data)
  # The frame's class says that records may be false.
  if (inherits(data, "unmarkedFrameOccuFP") && is.null(settings[["fp"]])) settings[["fp"]] <- "~1"
  reply <- send_request("fit", build_read_request(data, settings))
  fit <- as_fit(reply, list(data = data, settings = settings, records = reply$records))
  fit$call <- call
  for (text in reply$fields$warning) warning(warningCondition(text, class = "hectad_fit_warning"))
  fit
}

as_fit <- function(reply, source) {
  fields <- reply$fields
  structure(
    as_result(reply, "hectad_fit"),
    saved = fields$saved, covariance = fields$covariance, source = source
  )
}

get_fit_source <- function(fit) {
  source <- attr(fit, "source")
  if (is.null(source)) stop_with_error("a fit from load_fit() does not hold its data; fit it again")
  source
}

query_fit <- function(command, fit, settings = list(), tables = list(), records = NULL) {
  if (!inherits(fit, "hectad_fit")) {
    stop_with_error("`fit` must come from occupancy() or load_fit()")
  }
  settings[["_fit"]] <- attr(fit, "saved")
  send_request(command, list(settings = settings, tables = tables, records = records))$tables$table
}

ranef <- function(object, ...) UseMethod("ranef")

# Keeps lme4's and nlme's models working when this package masks their generic.
ranef.default <- function(object, ...) {
  method <- utils::getS3method("ranef", class(object)[1], TRUE, asNamespace("nlme"))
  if (is.null(method)) stop_with_error("`ranef()` needs a fitted model")
  method(object, ...)
}

ranef.hectad_fit <- function(object, ...) {
  chkDots(...)
  query_fit("ranef", object)
}

predict.hectad_fit <- function(object, newdata = NULL, type = c("occupancy", "effects"), ...) {
  type <- match.arg(type)
  if (!is.null(newdata)) {
    if (type == "effects") stop_with_error("effect curves take no `newdata`")
    settings <- list(..., `_fit` = attr(object, "saved"))
    return(append_result_columns("predict", newdata, settings, "newdata"))
  }
  chkDots(...)
  if (type == "effects") {
    return(query_fit("effects", object))
  }
  request <- build_source_request(get_fit_source(object))
  query_fit("sites", object, request$settings, request$tables, request$records)
}

# A request to read the data of a fit again.
build_source_request <- function(source) {
  if (is.null(source$records)) {
    build_read_request(source$data, source$settings)
  } else {
    list(settings = source$settings["species"], records = source$records)
  }
}

update.hectad_fit <- function(object, ..., evaluate = TRUE) {
  source <- get_fit_source(object)
  changes <- list(...)
  expressions <- match.call(expand.dots = FALSE)$...
  if (length(changes) && (is.null(names(changes)) || !all(nzchar(names(changes))))) {
    stop_with_error("say which formula or option changes, as in update(fit, psi = ~ . + habitat)")
  }
  call <- as.list(object$call)
  for (name in names(changes)) {
    value <- changes[[name]]
    if (inherits(value, "formula") && "." %in% all.names(value)) {
      old_formula <- object$formulas[[name]]
      if (is.null(old_formula)) {
        stop_with_error("the fit has no formula `", name, "` for `.` to stand for")
      }
      old_formula <- stats::as.formula(paste0("~", sub("^ *~", "", old_formula)))
      value <- expressions[[name]] <- update(old_formula, value)
    }
    if (name == "data") source$data <- value else source$settings[name] <- list(value)
    call[name] <- list(expressions[[name]])
  }
  if (evaluate) fit_with_settings(source$data, source$settings, as.call(call)) else as.call(call)
}

trend_draws <- function(fit, draws = 1000, seed = NULL) {
  query_fit("draws", fit, list(draws = draws, seed = seed))
}

save_fit <- function(fit, file) {
  query_fit("save", fit, list(file = file))
  invisible(file)
}

load_fit <- function(file) as_fit(send_request("open", list(settings = list(file = file))), NULL)
