\name{analyse}
\alias{analyse}
\alias{plot.hectad_analysis}
\title{Analyse every species}
\description{
The main job: every species' occupancy, trend and verdict, with site probabilities, scores and a report.
}
\usage{
analyse(data, out = NULL, psi = NULL, p = NULL, model = "anchored", species = NULL, ...)
\method{plot}{hectad_analysis}(x, species = NULL, ...)
}
\arguments{
\item{data}{Records or visits, as for \code{\link{read_records}}.}
\item{out}{A directory that gets the tables, the figures and \file{report.html}. After an interrupt, the
  same call goes on from where it was.}
\item{psi, p, model}{As for \code{\link{occupancy}}.}
\item{species}{Analyse only these. The others still count towards list lengths. For \code{plot()},
  the species whose trends to draw; without it, every species' occupancy is drawn.}
\item{...}{The options of \code{\link{diagnose}} and \code{\link{read_records}}, and these:
  \code{shard}, a share of the species (see \code{\link{merge_shards}});
  \code{min_records} and \code{min_sites}, below which a species is not fitted; \code{draws}, a number
  of draws of each trend; \code{change}, the two seasons to compare; \code{sensitive}, species whose
  places must stay out of every result, or \code{sensitive_list}, a file of them; and
  \code{coarsen}, a size of square such as \code{"10km"} in which to map those. For whole-area maps:
  \code{area}, the study area as an \pkg{sf} object, a file of polygons or \code{"none"};
  \code{region}, which may be polygons too, named by their \code{region_column}; \code{raster},
  covariates from GeoTIFF, as \code{c(elevation = "dem.tif")}; \code{map_season}, the seasons to map;
  and \code{full_layer}, to have every species in the table \code{area} however large it is. For \code{plot()},
  graphical parameters.}
\item{x}{An analysis.}
}
\value{
A \code{hectad_analysis}: a list with the data frames \code{species}, \code{seasons}, \code{sites},
\code{scores}, \code{assessment}, \code{dropped} and \code{squares}, whose \code{geometry} is well-known text in WGS84.
Where they apply it also has \code{detection}, \code{trends}, \code{indicator}, \code{draws},
\code{representativeness} and \code{coarsened}. If sites have positions, \code{area} has every square of the
study area with its \code{geometry}, and each species' occupancy, change and their standard deviations.
}
\examples{
results <- analyse(example_records(season = 2024))
results$species[c("species", "occupancy", "lower", "upper", "verdict")]
plot(results)
}
