# Data frames to the library's columns and back.

# `select_columns` gives the names of the columns to convert, from those of all.
as_columns <- function(frame, argument, select_columns = identity) {
  if (!is.data.frame(frame)) {
    stop_with_error("`", argument, "` must be a data frame or a path, not ", class(frame)[1])
  }
  columns <- c(unclass(frame), if (inherits(frame, "sf")) extract_coordinates(frame))
  rows <- nrow(frame)
  # A matrix of one column, as scale() gives, is a vector. Wider ones and lists are left out.
  is_vector <- function(x) (is.atomic(x) || inherits(x, "POSIXlt")) && length(x) == rows
  columns <- columns[vapply(columns, is_vector, NA)]
  names(columns) <- as_utf8(as.character(names(columns)), argument)
  columns <- columns[names(columns) %in% select_columns(names(columns))]
  for (index in seq_along(columns)) {
    columns[[index]] <- as_column(columns[[index]], names(columns)[index])
  }
  `class<-`(columns, "hectad_columns")
}

as_column <- function(x, name) {
  if (is.numeric(x) && is.null(attributes(x))) {
    return(x)
  }
  encode_factor_codes <- function(codes, levels, ordered = FALSE) {
    list(codes = codes, levels = as_utf8(levels, name), ordered = ordered)
  }
  if (is.factor(x)) {
    if (anyNA(levels(x))) x <- factor(x, levels(x))
    return(encode_factor_codes(as.integer(x), levels(x), ordered = TRUE))
  }
  if (inherits(x, "POSIXlt")) x <- as.POSIXct(x)
  if (inherits(x, "integer64")) {
    x <- if (any(abs(x) > 2^53, na.rm = TRUE)) as.character(x) else as.double(x)
  }
  if (is.numeric(x) || inherits(x, "difftime") && !inherits(x, "hms")) {
    return(as.vector(unclass(x)))
  }
  distinct_values <- unique(x)
  distinct_values <- distinct_values[!is.na(distinct_values)]
  # A time keeps its own zone, so its date is the one on the recorder's clock.
  is_time <- inherits(x, c("Date", "POSIXct"))
  levels <- if (is_time) format(distinct_values) else as.character(distinct_values)
  encode_factor_codes(match(unclass(x), unclass(distinct_values)), levels)
}

# A point in each shape, unless columns already give the positions.
extract_coordinates <- function(layer) {
  axes <- if (is.na(sf::st_crs(layer))) c("x", "y") else c("longitude", "latitude")
  if (any(c(axes, "longitude") %in% tolower(names(layer))) || !nrow(layer)) {
    return(NULL)
  }
  points <- sf::st_geometry(layer)
  if (!inherits(points, "sfc_POINT")) {
    planar_points <- sf::st_point_on_surface(sf::st_zm(sf::st_set_crs(points, NA)))
    points <- sf::st_set_crs(planar_points, sf::st_crs(layer))
  }
  if (!is.na(sf::st_crs(layer))) points <- sf::st_transform(points, 4326)
  positions <- unname(sf::st_coordinates(points))
  stats::setNames(list(positions[, 1], positions[, 2]), axes)
}

as_data_frame <- function(table) {
  list2DF(lapply(table, function(column) {
    switch(column$kind,
      real = column$values,
      integer = as.integer(column$values),
      logical = as.logical(column$levels)[column$values],
      date = as.Date(column$levels)[column$values],
      text = column$levels[column$values]
    )
  }))
}

# Appends columns to the frame. An existing column of the same name becomes NAME_input.
append_columns <- function(frame, added) {
  for (index in which(tolower(names(frame)) %in% names(added))) {
    candidates <- make.unique(c(names(frame), paste0(names(frame)[index], "_input")))
    names(frame)[index] <- rev(candidates)[1]
  }
  for (name in names(added)) frame[[name]] <- added[[name]]
  frame
}
