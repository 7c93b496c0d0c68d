# Plots in base graphics. `...` is passed to the call that draws each frame, and overrides its
# defaults.

plot_colour <- "#1b6ca8"

draw_frame <- function(defaults, ...) {
  do.call(graphics::plot, utils::modifyList(c(defaults, type = "n", las = 1, bty = "l"), list(...)))
}

draw_curve <- function(x, estimate, lower, upper, labels, ...) {
  draw_frame(utils::modifyList(list(x = range(x), y = c(0, 1)), labels), ...)
  has_interval <- !is.na(lower) & !is.na(upper)
  graphics::polygon(
    c(x[has_interval], rev(x[has_interval])), c(lower[has_interval], rev(upper[has_interval])),
    col = grDevices::adjustcolor(plot_colour, 0.2), border = NA
  )
  graphics::lines(x, estimate, col = plot_colour, lwd = 2)
}

draw_intervals <- function(names, estimate, lower, upper, label, ...) {
  margins <- graphics::par("mai")
  size <- min(1, graphics::par("pin")[2] / graphics::par("csi") / length(names))
  label_width <- max(graphics::strwidth(names, "inches", cex = size)) + 0.3
  left_margin <- min(label_width, graphics::par("fin")[1] / 2)
  old_parameters <- graphics::par(mai = replace(margins, 2, left_margin))
  on.exit(graphics::par(old_parameters))
  rows <- rev(seq_along(names))
  limits <- c(0.5, length(names) + 0.5)
  draw_frame(list(x = c(0, 1), y = limits, xlab = label, ylab = "", yaxt = "n", yaxs = "i"), ...)
  graphics::mtext(names, 2, line = 0.5, at = rows, las = 1, cex = size * graphics::par("cex"))
  graphics::segments(lower, rows, upper, rows, col = plot_colour, lwd = 2 * size)
  graphics::points(estimate, rows, pch = 19, col = plot_colour, cex = size)
}

plot.hectad_fit <- function(x, which = NULL, ...) {
  seasons <- x$seasons[x$seasons$region == "all", ]
  effects <- predict(x, type = "effects")
  if (is.null(which)) {
    which <- if (nrow(seasons) > 1) "trend" else if (nrow(effects)) "effects" else "estimates"
  }
  switch(match.arg(which, c("trend", "effects", "estimates", "ranef")),
    trend = draw_trend(seasons, x$species, ...),
    effects = draw_effects(effects, ...),
    ranef = draw_latent_terms(ranef(x), ...),
    estimates = {
      values <- rbind(unlist(x$occupancy), unlist(x$detection))
      labels <- c("Occupancy", "Detection")
      draw_intervals(labels, values[, 1], values[, 2], values[, 3], "Probability", ...)
    }
  )
  invisible(x)
}

draw_trend <- function(rows, species, ...) {
  if (nrow(rows) < 2) stop_with_error("a trend needs several seasons")
  top <- max(rows$occupancy, rows$upper, 0.01, na.rm = TRUE)
  labels <- list(
    y = c(0, top), xlab = "Season", ylab = "Occupancy", xaxt = "n", main = species, font.main = 3
  )
  draw_curve(rows$season, rows$occupancy, rows$lower, rows$upper, labels, ...)
  draw_season_axis(rows$season)
}

draw_season_axis <- function(seasons) {
  graphics::axis(1, intersect(pretty(seasons), min(seasons):max(seasons)))
}

# Lays out so many panels, and returns the settings to restore.
start_panels <- function(count) {
  if (count < 2) {
    return(list())
  }
  graphics::par(mfrow = grDevices::n2mfrow(min(count, 9), asp = 1.3), mar = c(4.1, 4.1, 2, 1))
}

draw_latent_terms <- function(effects, ...) {
  if (!nrow(effects)) stop_with_error("the fit has no random effects, smooths or fields")
  terms <- split(effects, factor(effects$term, unique(effects$term)))
  old_parameters <- start_panels(length(terms))
  on.exit(graphics::par(old_parameters))
  for (rows in terms) {
    title <- as.character(rows$term[1])
    if (!anyNA(rows$y)) {
      x <- unique(rows$x)
      y <- unique(rows$y)
      field <- matrix(rows$effect, length(x))
      graphics::image(x, y, field, col = grDevices::hcl.colors(30), main = title, ...)
      graphics::contour(x, y, field, add = TRUE)
    } else if (!anyNA(rows$x)) {
      lower <- rows$effect - 1.96 * rows$se
      upper <- rows$effect + 1.96 * rows$se
      labels <- list(y = range(lower, upper), xlab = "", ylab = "Effect on the logit", main = title)
      draw_curve(rows$x, rows$effect, lower, upper, labels, ...)
    } else {
      index <- seq_len(nrow(rows))
      labels <- list(xlab = "Level", ylab = "Effect on the logit", main = title)
      draw_frame(c(list(x = index, y = rows$effect), labels), ...)
      graphics::points(index, rows$effect, pch = 20, col = plot_colour)
    }
  }
}

draw_effects <- function(effects, ...) {
  if (!nrow(effects)) stop_with_error("the fit has no covariates, so it has no effect curves")
  predictor_labels <- c(
    psi = "Occupancy", p = "Detection", gamma = "Colonisation", epsilon = "Extinction",
    abundance = "Occupancy", fp = "False records", b = "Certain records"
  )
  key <- paste(effects$formula, effects$variable)
  curves <- split(effects, factor(key, unique(key)))
  old_parameters <- start_panels(length(curves))
  on.exit(graphics::par(old_parameters))
  for (curve in curves) {
    predictor_label <- predictor_labels[curve$formula[1]]
    if (anyNA(curve$value)) {
      label <- paste(predictor_label, "by", curve$variable[1])
      draw_intervals(curve$level, curve$probability, curve$lower, curve$upper, label, ...)
    } else {
      labels <- list(xlab = curve$variable[1], ylab = predictor_label)
      draw_curve(curve$value, curve$probability, curve$lower, curve$upper, labels, ...)
    }
  }
}

plot.hectad_diagnosis <- function(x, ...) {
  rows <- x$estimates
  draw_intervals(rows$model, rows$occupancy, rows$lower, rows$upper, "Occupancy", ...)
  invisible(x)
}

plot.hectad_analysis <- function(x, species = NULL, ...) {
  rows <- x$species[order(-x$species$occupancy, na.last = NA), ]
  if (!nrow(rows)) stop_with_error("no species has an estimate")
  for (name in setdiff(species, rows$species)) {
    stop_with_error("the analysis has no estimate for ", name)
  }
  seasons <- x$seasons[x$seasons$region == "all", ]
  is_trend <- length(unique(seasons$season)) > 1
  if (length(species) && is_trend) {
    old_parameters <- start_panels(length(species))
    on.exit(graphics::par(old_parameters))
    for (name in species) draw_trend(seasons[seasons$species == name, ], name, ...)
  } else {
    if (length(species)) rows <- rows[rows$species %in% species, ]
    label <- if (is_trend) paste("Occupancy in", max(seasons$season)) else "Occupancy"
    draw_intervals(rows$species, rows$occupancy, rows$lower, rows$upper, label, ...)
  }
  invisible(x)
}

plot.hectad_records <- function(x, ...) {
  rows <- x$coverage
  limits <- list(x = range(rows$season) + c(-0.5, 0.5), y = c(0, max(rows$visits)))
  draw_frame(c(limits, xlab = "Season", ylab = "Visits", xaxt = "n", yaxs = "i"), ...)
  graphics::rect(
    rows$season - 0.4, 0, rows$season + 0.4, rows$visits, col = plot_colour, border = NA
  )
  draw_season_axis(rows$season)
  invisible(x)
}

plot.hectad_result <- function(x, ...) {
  tables <- paste0("`", names(Filter(is.data.frame, unclass(x))), "`", collapse = " and ")
  stop_with_error("this result has no plot of its own; plot from ", tables)
}
