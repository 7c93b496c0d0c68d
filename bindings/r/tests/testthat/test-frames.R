test_that("a data frame gives its file's fit, with dates, flags and missing values", {
  visits <- simulate_test_visits()
  visits$habitat <- round(visits$habitat, 3)
  visits$wind <- replace(seq_len(nrow(visits)) %% 5L, seq(1, nrow(visits), 17), NA)
  visits$sky <- rep_len(c("sun", "Rain", NA, "sun ", "", "Rain", "sun"), nrow(visits))
  visits$date <- as.Date("2020-05-01") + 3 * visits$visit
  visits$detected <- visits$detected == 1
  fit_coefficients <- function(data) {
    coef(occupancy(data, ~ splines::ns(habitat, 1) + cover, ~ wind + sky + day, "conditional"))
  }
  expected <- fit_coefficients(write_temporary_csv(visits))
  expect_equal(fit_coefficients(visits), expected)
  expect_equal(fit_coefficients(visits[rev(seq_len(nrow(visits))), ]), expected)
  visits$habitat <- scale(visits$habitat, FALSE, FALSE)
  visits$sky <- factor(trimws(visits$sky), c("", "Rain", "sun"))
  visits$extra <- as.list(visits$wind)
  expect_equal(fit_coefficients(visits), expected)
  skip_if_not_installed("tibble")
  expect_equal(fit_coefficients(tibble::as_tibble(visits)), expected)
})

test_that("terms are named and ordered as model.matrix has them", {
  visits <- simulate_test_visits()
  visits$cover <- factor(visits$cover, c("wood", "unused", "heath", "Fen"))
  visits$`is wet` <- visits$habitat > 0
  psi <- ~ cover * habitat + `is wet`
  expected <- colnames(model.matrix(psi, droplevels(visits)))
  expect_named(coef(occupancy(visits, psi)), c(paste0("psi:", expected), "p:(Intercept)"))
})

test_that("times keep their own date, and text its letters", {
  late_timestamp <- as.POSIXct("2020-12-31 23:30", tz = "America/Lima")
  sites <- c(iconv("\u00c5ker", "UTF-8", "latin1"), "\u00d6n")
  actual <- visit_table(data.frame(site = sites, date = late_timestamp, detected = 1:0))
  expect_identical(actual$date, as.Date(c("2020-12-31", "2020-12-31")))
  expect_setequal(actual$site, c("\u00c5ker", "\u00d6n"))
  invalid_text <- "\xc5ker"
  Encoding(invalid_text) <- "UTF-8"
  invalid_frame <- data.frame(site = invalid_text, visit = 1, detected = 1)
  expect_error(visit_table(invalid_frame), "`site`.*encoding")
})

test_that("sf objects give places, and keep their shapes", {
  skip_if_not_installed("sf")
  records <- simulate_test_records()
  records$site <- NULL
  layer <- sf::st_as_sf(records, coords = c("longitude", "latitude"), crs = 4326)
  expect_identical(visit_table(sf::st_transform(layer, 3857)), visit_table(records))

  squares <- sf::st_as_sf(analyse(records)$squares[1:5, ], wkt = "geometry", crs = 4326)
  expect_equal(as.numeric(sf::st_area(squares)), rep(1e6, 5), tolerance = 0.02)
  squares$a <- c(0.5, 0, 1, 0, 1)
  squares$b <- c(0.5, 0.5, 1, 0, 1)
  squares$c <- c(0.5, 0.5, 0.5, 0, 1)
  expect_identical(relative_site_uncertainty_scores(squares, c("a", "b", "c")), c(3, 2, 1, 0, 0))
  scored_squares <- suppressMessages(uncertainty_scores(squares, "c", rescale = TRUE))
  expect_identical(scored_squares$score, c(1, 1, 1, 0.01, 0.01))
  expect_identical(scored_squares$score_input, squares$score)
  expect_identical(sf::st_geometry(scored_squares), sf::st_geometry(squares))
})

test_that("unmarked's frames give unmarked's fits", {
  skip_if_not_installed("unmarked")
  set.seed(1)
  visits <- simulate_visits(sites = 150, seasons = 3, rule = "fixed", psi = 0.5, epsilon = 0.3)
  y <- matrix(visits$detected, 150, byrow = TRUE)
  y[sample(length(y), 100)] <- NA
  y[1:20, 4:6] <- NA
  sites <- data.frame(x = rnorm(150), status = factor(sample(c("b", "a"), 150, TRUE), c("b", "a")))
  date <- matrix(rnorm(length(y)), 150)

  single_season_frame <- unmarked::unmarkedFrameOccu(y[, 1:3], sites, list(date = date[, 1:3]))
  reference_fit <- unmarked::occu(~date ~ x + status, single_season_frame)
  actual_fit <- suppressMessages(
    occupancy(single_season_frame, ~date ~ x + status, model = "conditional")
  )
  expect_equal(unname(coef(actual_fit)), unname(unmarked::coef(reference_fit)), tolerance = 1e-3)
  expect_equal(actual_fit$loglik, -reference_fit@negLogLike, tolerance = 1e-7)

  yearly <- list(year = matrix(c("01", "02", "03"), 150, 3, TRUE), rain = matrix(rnorm(450), 150))
  multi_season_frame <- suppressWarnings(
    unmarked::unmarkedMultFrame(y, sites, list(date = date), 3, yearly)
  )
  reference_fit <- suppressWarnings(unmarked::colext(~x, ~year, ~rain, ~date, multi_season_frame))
  actual_fit <- suppressMessages(
    occupancy(multi_season_frame, ~x, ~date, "conditional", gamma = ~year, epsilon = ~rain)
  )
  expect_equal(unname(coef(actual_fit)), unname(unmarked::coef(reference_fit)), tolerance = 5e-3)
  expect_equal(actual_fit$loglik, -reference_fit@negLogLike, tolerance = 1e-6)
})

test_that("options take R's forms, and mistakes are named", {
  records <- simulate_test_records()
  last_season <- max(attr(records, "truth")$season)
  names(records)[names(records) == "species"] <- "beast"
  expect_message(
    filtered_records <- read_records(
      records,
      column = c(species = "beast"), season = (last_season - 1):last_season
    ),
    "rows dropped"
  )
  expect_equal(filtered_records$seasons, (last_season - 1):last_season)
  expect_error(analyse(filtered_records, season = last_season), "`season` comes too late")
  visits <- simulate_test_visits()
  expect_error(occupancy(visits, detected ~ habitat), "no left side")
  expect_error(occupancy(visits, pis = ~1), "no argument `pis`")
  expect_error(occupancy(visits, base_visits = 1.5), "`base_visits`.*whole number")
  expect_error(occupancy(visits, gof = NA), "no NA")
  expect_error(occupancy(as.matrix(visits)), "must be a data frame")
  expect_error(occupancy(visits[0, ]), "no rows")
  expect_error(relative_site_uncertainty_scores(data.frame(a = c(0.5, NA)), "a"), "row 2")
})
