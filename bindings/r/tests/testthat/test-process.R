test_that("a panic is an ordinary error", {
  expect_error(
    hectad:::send_request("nonsense", list(settings = list())),
    "an internal error in hectad.*nonsense",
    class = "hectad_internal_error"
  )
  expect_identical(occupancy(simulate_test_visits())$status, "interior")
})

test_that("an interrupt stops a long run", {
  skip_on_os("windows")
  system(sprintf("(sleep 1; kill -INT %d)", Sys.getpid()), wait = FALSE)
  outcome <- tryCatch(study("published", replicates = 1e5), interrupt = function(e) "stopped")
  expect_identical(outcome, "stopped")
  expect_identical(occupancy(simulate_test_visits())$status, "interior")
})

test_that("forked children can analyse", {
  skip_on_os("windows")
  path <- write_temporary_csv(simulate_test_records())
  expected <- analyse(path)$species
  child <- parallel::mcparallel(analyse(path)$species)
  expect_identical(parallel::mccollect(child, wait = FALSE, timeout = 60)[[1]], expected)
})

test_that("results are safe from the garbage collector", {
  ponds <- data.frame(site = c("a", "b"), probability = c(0.5, 0.2), detection = c(0.1, 0.8))
  expected <- plan_surveys(ponds, 2)
  gctorture2(50)
  on.exit(gctorture2(0))
  expect_identical(plan_surveys(ponds, 2), expected)
})
