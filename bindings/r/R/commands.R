# The commands as functions. Options in `...` have the command line's names, with `_` for `-`.

as_records <- function(reply) structure(as_result(reply, "hectad_records"), records = reply$records)

read_records <- function(data, ...) {
  as_records(send_request("read", build_read_request(data, list(...))))
}

example_records <- function(...) {
  as_records(send_request("read", list(settings = list(..., `_example` = TRUE))))
}

visit_table <- function(data, species = NULL, ...) {
  send_request("visits", build_read_request(data, list(species = species, ...)))$tables$table
}

diagnose <- function(data, psi = NULL, p = NULL, model = "anchored", species = NULL, ...) {
  settings <- c(split_formulas(psi, p), list(model = model, species = species, ...))
  as_result(send_request("diagnose", build_read_request(data, settings)), "hectad_diagnosis")
}

analyse <- function(data, out = NULL, psi = NULL, p = NULL, model = "anchored", species = NULL,
                    ...) {
  settings <- c(split_formulas(psi, p), list(out = out, model = model, species = species, ...))
  directory <- tempfile()
  on.exit(unlink(directory, recursive = TRUE))
  reply <- send_request("analyse", build_read_request(data, convert_maps(settings, directory)))
  if (is.null(settings[["shard"]])) as_analysis(reply) else invisible(NULL)
}

as_analysis <- function(reply) {
  structure(
    as_result(reply, "hectad_analysis"),
    sites_file = reply$fields$sites_file, stored_results = reply$records
  )
}

merge_shards <- function(directory, threads = NULL) {
  reply <- send_request("merge", list(settings = list(directory = directory, threads = threads)))
  is_analysis <- reply$fields$command == "analyse"
  if (is_analysis) as_analysis(reply) else as_result(reply, "hectad_validation")
}

# Writes polygons that are sf objects into `directory`, and turns named rasters into NAME=FILE.
convert_maps <- function(settings, directory) {
  for (name in c("area", "region")) {
    if (inherits(settings[[name]], c("sf", "sfc"))) {
      dir.create(directory, showWarnings = FALSE)
      path <- file.path(directory, paste0(name, ".gpkg"))
      sf::st_write(settings[[name]], path, quiet = TRUE)
      settings[[name]] <- path
    }
  }
  rasters <- settings[["raster"]]
  if (!is.null(names(rasters))) {
    settings[["raster"]] <- paste0(names(rasters), "=", as_setting(rasters, "raster"))
  }
  settings
}

validate <- function(data, out = NULL, quick = FALSE, psi = NULL, p = NULL, model = "anchored",
                     ...) {
  settings <- c(split_formulas(psi, p), list(out = out, quick = quick, model = model, ...))
  reply <- send_request("validate", build_read_request(data, settings))
  if (is.null(settings[["shard"]])) as_result(reply, "hectad_validation") else invisible(NULL)
}

simulate_visits <- function(..., seed = sample.int(.Machine$integer.max, 1)) {
  tables <- send_request("simulate", list(settings = list(..., seed = seed)))$tables
  structure(tables$data, truth = tables$truth, site_truth = tables$site_truth)
}

study <- function(study, out = NULL, models = NULL, replicates = NULL, seed = NULL,
                  threads = NULL) {
  settings <- list(
    study = study, out = out, models = models, replicates = replicates, seed = seed,
    threads = threads
  )
  as_result(send_request("study", list(settings = settings)), "hectad_study")
}
