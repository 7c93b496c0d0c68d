# unmarked's frames as tables of visits. Only their slots are read, so unmarked need not be loaded.

# In such a frame every named column is a covariate, even one called `date`, `year` or `site`.
unmarked_roles <- local({
  reserved_names <- c(
    "species", "date", "end_date", "date_type", "year", "month", "day", "time", "gridref",
    "latitude", "longitude", "x", "y", "uncertainty", "recorder", "status", "zero_abundance",
    "count", "rank", "verification", "captive", "obscured", "day_of_year", "genus", "qualifier",
    "geodetic_datum", "coordinate_precision"
  )
  c(
    site = "frame row", season = "frame period", visit = "frame occasion", detected = "frame y",
    stats::setNames(character(length(reserved_names)), reserved_names)
  )
})

unmarked_visits <- function(frame) {
  if (!class(frame) %in% c("unmarkedFrameOccu", "unmarkedFrameOccuFP", "unmarkedMultFrame")) {
    stop_with_error(
      "`data` must be an unmarkedFrameOccu, an unmarkedFrameOccuFP or an unmarkedMultFrame, not ",
      class(frame)
    )
  }
  sites <- nrow(frame@y)
  seasons <- if (class(frame)[1] == "unmarkedMultFrame") frame@numPrimary else 1
  visits <- ncol(frame@y) / seasons
  site <- rep(seq_len(sites), each = seasons * visits)
  unit <- rep(seq_len(sites * seasons), each = visits)
  keys <- list(
    site, (unit - 1) %% seasons + 1, rep(seq_len(visits), sites * seasons),
    pmin(as.numeric(t(frame@y)), 1)
  )
  columns <- c(
    stats::setNames(keys, unmarked_roles[1:4]),
    frame@obsCovs,
    if (class(frame)[1] == "unmarkedMultFrame") lapply(frame@yearlySiteCovs, `[`, unit),
    lapply(frame@siteCovs, `[`, site)
  )
  if (class(frame)[1] == "unmarkedFrameOccuFP") {
    # `type` counts the occasions of each kind, in order. On the third kind, 2 is a certain record.
    columns$fp_type <- rep(rep(1:3, frame@type), sites)
    columns$certain <- as.numeric(columns$fp_type == 3 & as.vector(t(frame@y)) %in% 2)
  }
  list2DF(columns)
}
