test_that("predictions and scores take paths", {
  sites <- data.frame(site = c("a", "b"), habitat = c(0.5, -1.5), frog = c(0.5, 0.25))
  path <- write_temporary_csv(sites)
  output_path <- tempfile(fileext = ".csv")
  fit <- occupancy(simulate_test_visits(), ~habitat)
  score_frog <- function(sites, ...) uncertainty_scores(sites, "frog", ...)
  for (operation in list(function(...) predict(fit, ...), score_frog)) {
    expect_identical(operation(path), operation(sites))
    expect_equal(read.csv(operation(path, out = output_path)), operation(sites))
    expect_error(operation(sites, out = output_path), "`out` needs the sites as a path")
  }
  expect_error(predict(fit, sites[-2]), "habitat.*site.*frog")
})

test_that("a plan takes an analysis' directory, and files or frames beside it", {
  directory <- tempfile()
  results <- analyse(simulate_test_records(), out = directory)
  costs <- data.frame(site = results$scores$site, visit_cost = 2, travel_cost = 1)
  output_path <- tempfile(fileext = ".gpx")
  plan <- plan_surveys(directory, 12, costs = write_temporary_csv(costs), out = output_path)
  expect_identical(plan$sites$site, plan_surveys(results, 12, costs = costs)$sites$site)
  expect_identical(sum(grepl("<wpt", readLines(output_path))), nrow(plan$sites))
})

test_that("an atlas takes polygons and a raster, and its files open in GDAL", {
  skip_if_not_installed("sf")
  directory <- tempfile()
  halves <- sf::st_make_grid(sf::st_bbox(
    c(xmin = -1.3, ymin = 52.3, xmax = -0.9, ymax = 52.4), crs = 4326
  ), n = c(2, 1))
  regions <- sf::st_transform(sf::st_sf(name = c("West", "East"), geometry = halves), 27700)
  records <- example_records(season = 2024)
  results <- analyse(records, directory, species = "Fictula riparia", area = regions)
  expect_equal(nrow(results$area), sum(as.numeric(sf::st_area(regions))) / 1e6, tolerance = 0.1)
  occupancy <- results$area$fictula_riparia_occupancy_2024
  expect_equal(mean(occupancy), results$species$area_occupancy, tolerance = 0.01)
  layer <- sf::st_read(file.path(directory, "area.gpkg"), quiet = TRUE)
  expect_identical(layer$fictula_riparia_occupancy_2024, occupancy)
  raster <- file.path(directory, "maps", "fictula-riparia.tif")
  expect_match(sf::gdal_utils("info", raster, quiet = TRUE), "occupancy_sd_2024")

  results <- analyse(
    records, species = "Exempla verna", area = regions, region = regions, raster = c(wet = raster)
  )
  expect_equal(results$area$wet, occupancy, tolerance = 0.01)
  expect_setequal(as.character(results$seasons$region), c("all", "West", "East"))
})

test_that("records in a file take a frame of sites", {
  visits <- simulate_test_visits()
  path <- write_temporary_csv(visits[c("site", "visit", "detected")])
  fit <- occupancy(path, ~habitat, sites = unique(visits[c("site", "habitat")]))
  expect_identical(coef(fit), coef(occupancy(visits, ~habitat)))
})

test_that("the examples of docs/r.md run", {
  skip_if(Sys.getenv("HECTAD_WORKSPACE") == "", "HECTAD_WORKSPACE is not set")
  skip_if_not_installed("sf")
  lines <- readLines(file.path(Sys.getenv("HECTAD_WORKSPACE"), "docs", "r.md"))
  fences <- startsWith(lines, "```")
  is_code <- !fences & c("", lines[fences])[cumsum(fences) + 1] == "```r"
  expect_gt(sum(is_code), 10)
  dir.create(directory <- tempfile())
  old_directory <- setwd(directory)
  pdf(NULL)
  on.exit({
    dev.off()
    setwd(old_directory)
  })
  expect_no_error(suppressMessages(eval(parse(text = lines[is_code]), new.env())))
})

test_that("volunteers get their own visits and files", {
  ponds <- data.frame(
    site = c("a", "b"), probability = 0.5, detection = 0.5, longitude = 13, latitude = c(55, 56)
  )
  people <- data.frame(
    name = c("Ann", "Bo"), longitude = c(13, 20), latitude = 56, radius_km = 5, visits = 2,
    from = as.Date("2031-05-03"), to = as.Date("2031-05-20")
  )
  directory <- tempfile()
  plan <- plan_surveys(ponds, volunteers = people, objective = "records", out = directory)
  expect_identical(plan$sites$site, "b")
  expect_identical(plan$sites$best_from, "3 May")
  expect_equal(plan$gain, 0.375)
  expect_identical(plan$volunteers$note, c(NA, "no site is within reach"))
  expect_true(file.exists(file.path(directory, "volunteers", "ann.ics")))
  expect_error(plan_surveys(ponds), "`budget`")
})

test_that("merged shards give the results of one process", {
  county <- example_records(season = 2024)
  for (command in list(analyse, function(...) validate(..., quick = TRUE))) {
    directories <- c(tempfile(), tempfile())
    expected <- command(county, out = directories[1])
    expect_null(command(county, out = directories[2], shard = "1/2"))
    expect_error(merge_shards(directories[2]), "no result yet")
    command(county, out = directories[2], shard = "2/2")
    expect_identical(class(merge_shards(directories[2])), class(expected))
    checksums <- lapply(directories, function(directory) {
      unname(tools::md5sum(list.files(directory, recursive = TRUE, full.names = TRUE)))
    })
    expect_identical(checksums[[1]], checksums[[2]])
  }
})
