test_that("the reference cases give the command line's numbers", {
  skip_if(Sys.getenv("HECTAD_SHARED") == "", "HECTAD_SHARED is not set")
  skip_if_not_installed("jsonlite")
  cases <- dir(file.path(Sys.getenv("HECTAD_SHARED"), "reference", "cases"), full.names = TRUE)
  cases <- cases[!grepl("^(fp|rn|pen)_", basename(cases))]
  expect_gt(length(cases), 25)
  to_numbers <- function(values) vapply(values, function(x) if (is.null(x)) NA_real_ else x, 0)
  for (case in cases) {
    expected <- jsonlite::read_json(file.path(case, "expected.json"))
    formulas <- expected[intersect(c("psi", "p", "gamma", "epsilon"), names(expected))]
    options <- c(list(model = "conditional"), if (grepl("random", basename(case))) list(nodes = 1))
    path <- file.path(case, "visits.csv")
    cli_arguments <- paste0("--", names(c(formulas, options)), "=", c(formulas, options))
    cli_output <- jsonlite::parse_json(command("fit", path, "--json", cli_arguments))
    arguments <- c(list(read.csv(path)), lapply(formulas, as.formula), options)
    fit <- suppressMessages(suppressWarnings(do.call(occupancy, arguments)))
    expect_identical(fit$status, cli_output$status, info = case)
    # R's own reading of a decimal may differ in the last bit.
    for (key in c("coef", "se", "occupancy")) {
      expected <- to_numbers(cli_output[[key]])
      expect_equal(to_numbers(fit[[key]]), expected, tolerance = 1e-9, info = case)
    }
    file_fit <- suppressMessages(suppressWarnings(update(fit, data = path)))
    expect_identical(to_numbers(file_fit$coef), to_numbers(cli_output$coef), info = case)
    expect_equal(fit$loglik, to_numbers(list(cli_output$loglik)), tolerance = 1e-9, info = case)
  }
})

test_that("analyse writes the command line's directory", {
  records <- simulate_test_records()
  path <- write_temporary_csv(records)
  directories <- c(tempfile(), tempfile())
  command("analyse", path, "--out", directories[1])
  results <- analyse(path, out = directories[2])
  sums <- lapply(
    directories, function(path) unname(tools::md5sum(dir(path, "", FALSE, TRUE, TRUE)))
  )
  expect_gt(length(sums[[1]]), 5)
  expect_identical(sums[[2]], sums[[1]])
  expect_equal(results$sites, read.csv(file.path(directories[1], "sites.csv")))
  expect_identical(analyse(records)$species, results$species)
})

test_that("errors have the command line's message", {
  path <- write_temporary_csv(simulate_test_visits())
  for (formula in c("~habitt", "~ 100%s %n")) {
    error <- expect_error(occupancy(path, psi = formula), class = "hectad_input_error")
    cli_output <- gsub("--(\\w+)", "`\\1`", command("fit", path, "--psi", formula))
    expect_identical(paste("error:", conditionMessage(error)), cli_output)
  }
})

test_that("messages name arguments", {
  expect_error(occupancy(simulate_test_records()), "choose one with `species`$")
  expect_error(occupancy(simulate_test_records(), "Lasius niger"), 'species = "Lasius niger"')
  expect_error(occupancy(simulate_test_visits(), threads = -1), "`threads`.*whole number")
})
