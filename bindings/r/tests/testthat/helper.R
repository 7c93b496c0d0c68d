simulate_test_visits <- function() {
  visits <- simulate_visits(sites = 300, rule = "latent", habitat_effect = 1, seed = 1)
  visits$cover <- c("wood", "Fen", "heath")[match(visits$site, unique(visits$site)) %% 3 + 1]
  visits
}

simulate_test_records <- function() {
  simulate_visits(species = 12, sites = 200, seasons = 3, seed = 2)
}

write_temporary_csv <- function(frame) {
  path <- tempfile(fileext = ".csv")
  write.csv(frame, path, row.names = FALSE)
  path
}

# Runs the command line that HECTAD_COMMAND names.
command <- function(...) {
  testthat::skip_if(Sys.getenv("HECTAD_COMMAND") == "", "HECTAD_COMMAND is not set")
  errors <- tempfile()
  output_lines <- suppressWarnings(
    system2(Sys.getenv("HECTAD_COMMAND"), shQuote(c(...)), stdout = TRUE, stderr = errors)
  )
  has_succeeded <- is.null(attr(output_lines, "status"))
  paste(if (has_succeeded) output_lines else readLines(errors), collapse = "\n")
}
