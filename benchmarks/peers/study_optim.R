# The published revisit study in plain R: 4,200 simulated counties and 7,240 fits by optim (BFGS),
# with identical sites merged into weighted rows. Prints the seconds taken, then the estimates.
set.seed(1)
sites <- 500
base <- 3

simulate_county <- function(rule, p, a, b, lambda, lambda0) {
  occupied <- runif(sites) < 0.25
  base_detections <- rbinom(sites, base, p * occupied)
  is_revisited <- switch(rule,
    fixed = FALSE,
    sighting = base_detections > 0,
    latent = runif(sites) < ifelse(occupied, a, b)
  )
  extra <- is_revisited * rpois(sites, ifelse(occupied, lambda, lambda0))
  key <- extra * 1000 + base_detections + rbinom(sites, extra, p * occupied)
  distinct_keys <- unique(key)
  list(
    extra = distinct_keys %/% 1000, found = distinct_keys %% 1000,
    weight = tabulate(match(key, distinct_keys))
  )
}

make_negative_loglik <- function(rows, model) {
  is_undetected <- rows$found == 0
  has_no_revisit <- rows$extra == 0
  misses <- base + rows$extra - rows$found
  function(theta) {
    probability <- plogis(theta)
    occupied <- probability[1] * probability[2]^rows$found * (1 - probability[2])^misses
    unoccupied <- (1 - probability[1]) * is_undetected
    if (model != "conditional") {
      count <- dpois(rows$extra, exp(theta[4]))
      rumour <- if (model == "flex") probability[5] else 0
      occupied <- occupied * ((1 - probability[3]) * has_no_revisit + probability[3] * count)
      unoccupied <- unoccupied * ((1 - rumour) * has_no_revisit + rumour * count)
    }
    -sum(rows$weight * log(occupied + unoccupied))
  }
}

# Only the conditional fits get standard errors, and there is one start.
occupancy <- function(model, rows) {
  start <- c(-1, -1, 0, 1.5, -2)[seq_len(c(conditional = 2, joint = 4, flex = 5)[[model]])]
  best <- optim(
    start, make_negative_loglik(rows, model), method = "BFGS", hessian = model == "conditional"
  )
  plogis(best$par[1])
}

cell <- function(rule, n = 120, models = 1, p = 0.25, a = 0.6, b = 0,
                 lambda = 6, lambda0 = lambda) {
  data.frame(rule, n, models, p, a, b, lambda, lambda0)
}
cells <- rbind(
  cell(c("fixed", "sighting", "latent"), n = 400, models = c(1, 1, 2)),
  cell(rep(c("sighting", "latent"), each = 5), lambda = c(0, 2, 4, 6, 8)),
  cell("latent", models = 2, p = rep(c(0.15, 0.25, 0.3, 0.5), each = 2), a = c(0.2, 0.6)),
  cell("latent", models = 3, b = c(0, 0.1, 0.2, 0.4, 0.6)),
  cell("latent", models = 3, b = 0.2, lambda0 = c(2, 6), p = c(0.25, 0.15))
)
stopifnot(sum(cells$n) == 4200, sum(cells$n * cells$models) == 7240)

models <- c("conditional", "joint", "flex")
run <- function(row) {
  run_replicate <- function() {
    rows <- simulate_county(row$rule, row$p, row$a, row$b, row$lambda, row$lambda0)
    vapply(models[seq_len(row$models)], occupancy, 0, rows)[models]
  }
  estimates <- replicate(row$n, run_replicate())
  setNames(c(rowMeans(estimates), apply(estimates, 1, sd)), c(models, paste0(models, "_sd")))
}
timing <- system.time(summaries <- t(vapply(split(cells, seq_len(nrow(cells))), run, numeric(6))))
cat(timing[["elapsed"]], "\n")
print(cbind(cells, round(summaries, 3)), width = 120)

# With `--sds`, a closer look at the two cells whose published sd of `flex` is not reproduced.
if ("--sds" %in% commandArgs()) {
  for (p in c(0.25, 0.15)) print(run(cell("latent", n = 1000, models = 3, p = p, b = 0.2)))
}
