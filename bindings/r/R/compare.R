# Choosing between fits, and averaging their predictions.

compare_fits <- function(..., cv = NULL, folds = NULL, block_km = NULL, seed = NULL) {
  options <- list(cv = cv, folds = folds, block_km = block_km, seed = seed)
  compare_named_fits(list(...), match.call(expand.dots = FALSE)$..., options)
}

# An unnamed fit is labelled with its argument expression.
compare_named_fits <- function(fits, expressions, options = list()) {
  if (!all(vapply(fits, inherits, NA, "hectad_fit"))) {
    stop_with_error("give each fit as an argument of its own, as in compare_fits(a, b)")
  }
  get_label <- function(index) {
    if (is.language(expressions[[index]])) deparse1(expressions[[index]]) else paste("fit", index)
  }
  labels <- vapply(seq_along(fits), get_label, "")
  labels[nzchar(names(fits))] <- names(fits)[nzchar(names(fits))]
  saved_fits <- unname(vapply(fits, attr, "", "saved"))
  settings <- c(options, list(`_names` = make.unique(labels), `_fits` = saved_fits))
  reply <- send_request("compare", list(settings = settings))
  if (isTRUE(reply$fields$needs_records)) {
    records <- unname(lapply(fits, read_fitted_records))
    settings[["_record_lengths"]] <- lengths(records)
    reply <- send_request("compare", list(settings = settings, records = unlist(records)))
  }
  structure(
    as_result(reply, "hectad_comparison"),
    labels = make.unique(labels), saved = saved_fits, weights = unlist(reply$fields$weights)
  )
}

# A fit from load_fit() has none.
read_fitted_records <- function(fit) {
  source <- attr(fit, "source")
  if (!is.null(source)) send_request("fitted_records", build_source_request(source))$records
}

predict.hectad_comparison <- function(object, newdata, weights = NULL, ...) {
  if (missing(newdata)) stop_with_error("give `newdata`, the sites to average predictions for")
  if (is.null(weights)) weights <- attr(object, "weights")
  settings <- list(..., `_fits` = attr(object, "saved"), `_weights` = weights)
  append_result_columns("predict", newdata, settings, "newdata")
}
