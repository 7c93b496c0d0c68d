test_that("the generics agree with each other", {
  visits <- simulate_test_visits()
  plain_fit <- occupancy(visits)
  fit <- update(plain_fit, psi = ~ . + habitat)
  expect_identical(coef(fit), coef(occupancy(visits, ~habitat)))
  expect_identical(coef(eval(fit$call)), coef(fit))
  expect_identical(coef(update(fit, psi = ~ . - habitat)), coef(plain_fit))
  expect_equal(AIC(fit), AIC(logLik(fit)))
  expect_equal(AIC(fit, k = log(300)), BIC(fit))
  expect_identical(nobs(fit), 300L)
  expect_equal(confint(fit), confint.default(fit), tolerance = 1e-6)
  expect_equal(confint(fit, 2, level = 0.8), confint.default(fit, 2, level = 0.8))
  expect_equal(coef(summary(fit))[, "Std. Error"], sqrt(diag(vcov(fit))))
  expect_output(print(summary(fit)), "Wald tests")
  expect_identical(AIC(plain_fit, fit)["fit", "AIC"], AIC(fit))
  expect_error(AIC(fit, update(fit, model = "conditional")), class = "hectad_input_error")
  expect_identical(compare_fits(plain_fit, best = fit)$table$fit, c("best", "plain_fit"))

  predictions <- suppressMessages(predict(fit, data.frame(habitat = c(1, 99, NA))))
  expect_equal(predictions$occupancy[c(1, 3)], c(plogis(sum(coef(fit)[1:2])), NA))
  expect_identical(predictions$outside_range, c(FALSE, TRUE, FALSE))
  expect_equal(mean(predict(fit)$psi), fit$occupancy$estimate)

  skip_if_not_installed("generics")
  tidy_table <- generics::tidy(fit, conf.int = TRUE)
  expect_identical(tidy_table$conf.high, unname(confint(fit)[, 2]))
  expect_identical(generics::glance(fit)$AIC, AIC(fit))
})

test_that("a fit survives saving, and the loss of its file", {
  path <- write_temporary_csv(simulate_test_visits())
  for (data in list(simulate_test_visits(), read_records(path), path)) {
    fit <- occupancy(data, ~cover)
    sites <- predict(fit)
    saveRDS(fit, rds_path <- tempfile())
    if (is.character(data)) unlink(path)
    expect_identical(predict(readRDS(rds_path)), sites)
  }
  expect_identical(vcov(load_fit(save_fit(fit, tempfile()))), vcov(fit))
})

test_that("a poor fit warns, and its methods still work", {
  visits <- transform(simulate_test_visits(), detected = 0)
  expect_warning(fit <- occupancy(visits), class = "hectad_fit_warning")
  expect_true(all(is.na(vcov(fit))))
  expect_output(print(summary(fit)))
})

test_that("results lead to scores, plans, draws and plots", {
  records <- read_records(simulate_test_records())
  results <- analyse(records)
  expect_equal(uncertainty_scores(results), results$scores)
  lowest_score_site <- results$scores$site[which.min(results$scores$score)]
  plan <- plan_surveys(results, 5, lock_in = lowest_score_site)
  expect_identical(sum(plan$sites$visits), 5L)
  expect_true(lowest_score_site %in% plan$sites$site)
  dynamic_fit <- suppressWarnings(occupancy(records, species = results$species$species[1]))
  expect_identical(nrow(trend_draws(dynamic_fit, 7)), 21L)
  expect_identical(unique(study("published", models = "flex", replicates = 2)$cells$model), "flex")

  pdf(NULL)
  on.exit(dev.off())
  old_parameters <- par("mfrow", "mai")
  visits <- simulate_test_visits()
  fits <- list(dynamic_fit, occupancy(visits), occupancy(visits, ~ cover + habitat))
  for (x in c(list(records, results), fits)) {
    expect_identical(plot(x, main = "A title"), x)
  }
  plot(diagnose(visits))
  plot(results, species = results$sites$species[c(1, nrow(results$sites))])
  expect_error(plot(results, species = "Lasius niger"), "no estimate for Lasius niger")
  expect_error(plot(plan), "plot from .*`sites`")
  expect_equal(par("mfrow", "mai"), old_parameters)
})

test_that("simulations follow set.seed", {
  set.seed(1)
  first_simulation <- simulate_visits()
  expect_false(identical(simulate_visits(), first_simulation))
  set.seed(1)
  expect_identical(simulate_visits(), first_simulation)
})

test_that("a validation gives tables and a paragraph", {
  validation <- validate(simulate_test_visits(), scenarios = "patchy", replicates = 3)
  expect_identical(unique(validation$cells$test[validation$cells$simulated]), "patchy")
  expect_identical(sum(validation$measurements$test == "patchy"), 6L)
  expect_match(validation$paragraph, "3 virtual species")
})

test_that("latent terms take a prior, and can be listed and plotted", {
  records <- simulate_visits(species = 12, sites = 200, seasons = 3, seed = 2)
  fit <- occupancy(
    records, ~ s(longitude, latitude), ~ s(day) + (1 | recorder),
    species = as.character(records$species[1]), prior = "p:(1|recorder)=0"
  )
  effects <- ranef(fit)
  expect_true(all(c("psi:s(longitude,latitude)", "p:s(day)") %in% effects$term))
  expect_lt(max(abs(effects$effect[effects$term == "p:(1|recorder)"])), 1e-4)
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  expect_no_error(plot(fit, "ranef"))
})

test_that("fits without AIC are cross-validated and averaged", {
  visits <- simulate_visits(sites = 300, habitat_effect = 1, seed = 1)
  plain_fit <- occupancy(visits)
  habitat <- update(plain_fit, psi = ~habitat, penalise = TRUE)
  comparison <- compare_fits(plain_fit, habitat)
  expect_identical(comparison$table$fit, c("habitat", "plain_fit"))
  sites <- data.frame(habitat = c(-1, 1))
  predictions <- cbind(predict(habitat, sites)$occupancy, predict(plain_fit, sites)$occupancy)
  expect_equal(predict(comparison, sites)$occupancy, drop(predictions %*% comparison$table$weight))
  expect_equal(predict(comparison, sites, weights = c(1, 0)), predict(plain_fit, sites))
  expect_equal(compare_fits(plain_fit, folds = 3)$cross_validation$folds, 3)
  expect_error(AIC(plain_fit, habitat), "compare_fits")
  loaded_fit <- load_fit(save_fit(habitat, tempfile()))
  expect_error(compare_fits(loaded_fit, cv = "sites"), "needs the data")
})

test_that("false positives and abundance equal unmarked's", {
  skip_if_not_installed("unmarked")
  set.seed(1)
  forest <- rnorm(300)
  abundance <- rpois(300, exp(forest / 2 - 0.5))
  rate <- outer(1 - 0.6^abundance, rep(1, 7)) + outer(abundance == 0, c(0, 0, rep(0.08, 5)))
  y <- matrix(rbinom(length(rate), 1, rate), 300)
  y[, 5:7] <- y[, 5:7] * (1 + (abundance > 0) * rbinom(900, 1, 0.4))
  y[1:20, 6] <- NA
  sites <- data.frame(forest = forest)
  frame <- unmarked::unmarkedFrameOccuFP(y, sites, type = c(2, 2, 3))
  expected <- unmarked::occuFP(~1, ~1, ~1, ~forest, frame, starts = c(0, 0, 0, -2, 0))
  fit <- occupancy(frame, ~forest, model = "conditional")
  expect_equal(fit$loglik, -expected@negLogLike, tolerance = 1e-6)
  expect_equal(unname(coef(fit)), unname(unmarked::coef(expected)), tolerance = 1e-3)

  frame <- unmarked::unmarkedFrameOccu(pmin(y, 1), sites)
  expected <- unmarked::occuRN(~1 ~ forest, frame, K = 50)
  fit <- occupancy(frame, abundance = ~forest, model = "conditional")
  expect_equal(fit$loglik, -expected@negLogLike, tolerance = 1e-6)
  expect_equal(predict(fit, sites)$abundance, unmarked::predict(expected, "state")$Predicted,
    tolerance = 1e-3
  )
})
