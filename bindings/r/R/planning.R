# Scores and plans, and the helpers that they share with predictions.

# The command's own table or, if that went to `out`, the file's name.
run_table_command <- function(command, sites, settings) {
  table <- send_request(
    command, list(settings = settings, tables = list(sites = sites))
  )$tables$table
  if (is.null(table)) invisible(settings[["out"]]) else table
}

# The sites with the command's columns. Only those that it reads are converted.
append_result_columns <- function(command, sites, settings, argument = "sites") {
  if (is_path(sites)) {
    return(run_table_command(command, sites, settings))
  }
  list_needed_columns <- function(header) {
    send_request(
      "columns_needed", list(settings = c(settings, list(`_header` = header)))
    )$fields$needed
  }
  site_columns <- as_columns(sites, argument, list_needed_columns)
  append_columns(sites, run_table_command(command, site_columns, settings))
}

# An analysis' own table or, if that was too large to return, its file.
get_site_probabilities <- function(analysis) {
  if (is.null(analysis[["sites"]])) attr(analysis, "sites_file") else analysis[["sites"]]
}

uncertainty_scores <- function(sites, columns = NULL, rescale = FALSE, ...) {
  if (inherits(sites, "hectad_analysis")) sites <- get_site_probabilities(sites)
  scores <- if (length(columns)) append_result_columns else run_table_command
  scores("score", sites, list(columns = columns, rescale = rescale, ...))
}

# nolint start: object_length_linter. The name is surveyvoi's.
relative_site_uncertainty_scores <- function(site_data, site_probability_columns) {
  # nolint end
  if (!is.data.frame(site_data)) stop_with_error("`site_data` must be a data frame or an sf object")
  if (!is.character(site_probability_columns) || !length(site_probability_columns)) {
    stop_with_error("`site_probability_columns` must name at least one column")
  }
  sites <- as.data.frame(site_data)
  sites <- sites[tolower(names(sites)) != "score" | names(sites) %in% site_probability_columns]
  uncertainty_scores(sites, site_probability_columns)[["score"]]
}

plan_surveys <- function(probabilities, budget = NULL, costs = NULL, weights = NULL, dates = NULL,
                         sites = NULL, max_visits = NULL, lock_in = NULL, lock_out = NULL,
                         seed = NULL, volunteers = NULL, objective = "map", method = "gain",
                         species = NULL, ...) {
  stored_results <- NULL
  if (inherits(probabilities, "hectad_analysis")) {
    stored_results <- attr(probabilities, "stored_results")
    if (is.null(stored_results) && is.null(dates)) dates <- probabilities[["detection"]]
    probabilities <- if (is.null(stored_results)) get_site_probabilities(probabilities)
  }
  format_ids <- function(x) if (is.numeric(x)) sprintf("%.15g", x) else x
  request <- list(
    settings = list(
      budget = budget, max_visits = max_visits,
      lock_in = format_ids(lock_in), lock_out = format_ids(lock_out),
      seed = seed, objective = objective, method = method, species = species, ...
    ),
    tables = list(
      probabilities = probabilities, costs = costs, weights = weights, dates = dates, sites = sites,
      volunteers = volunteers
    ),
    records = stored_results
  )
  as_result(send_request("plan", request), "hectad_plan")
}
