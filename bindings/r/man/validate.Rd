\name{validate}
\alias{validate}
\title{Measure how far to trust hectad on these records}
\description{
Simulates virtual species on the visits of \code{data}, and changes the records of its most recorded
species in ways whose effect is known. It gives each model's bias, error and coverage.
}
\usage{
validate(data, out = NULL, quick = FALSE, psi = NULL, p = NULL, model = "anchored", ...)
}
\arguments{
\item{data}{Paths, a data frame, or what \code{\link{read_records}} returned.}
\item{out}{A directory for the tables and figures.}
\item{quick}{Whether to run only five scenarios of four virtual species, and three real species.}
\item{psi, p, model}{As for \code{\link{occupancy}}.}
\item{...}{Other options of \code{hectad validate}, such as \code{scenarios}, \code{replicates},
  \code{species}, \code{change}, \code{seed} and \code{shard} (see \code{\link{merge_shards}}).}
}
\value{
A list with the data frames \code{cells} and \code{measurements}, the numbers
\code{detectable_decline} and \code{recovered_decline}, and a \code{paragraph} for a methods section.
}
\examples{
validate(example_records(season = 2024), quick = TRUE, replicates = 2)
}
