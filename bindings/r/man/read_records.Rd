\name{read_records}
\alias{read_records}
\alias{example_records}
\alias{visit_table}
\alias{plot.hectad_records}
\title{Read wildlife records or visits}
\description{
\code{read_records()} cleans records once, to use many times. \code{example_records()} gives a
simulated county: twelve invented species from 2015 to 2024, with the site covariates
\code{habitat} and \code{region}. \code{visit_table()} shows the visits that records make.
}
\usage{
read_records(data, ...)
example_records(...)
visit_table(data, species = NULL, ...)
\method{plot}{hectad_records}(x, ...)
}
\arguments{
\item{data}{Paths of files (text tables, portals' downloads, Excel or Parquet), a data frame, a
  tibble, an \code{sf} object, an \code{unmarkedFrameOccu}, \code{unmarkedFrameOccuFP} or \code{unmarkedMultFrame}, or the result
  of \code{read_records()}.}
\item{species}{A species whose trials to give, with \code{visit}, \code{detected} and every covariate.}
\item{...}{Reading options, listed below. For \code{plot()}, graphical parameters.}
\item{x}{Records, whose visits are drawn by season.}
}
\details{
The kind of table is recognised from its column names. \emph{Records} have a species, a date, and a
site, grid reference or coordinates. \emph{Visits} have \code{site}, \code{detected}, and
\code{visit} or \code{date}; an \code{NA} outcome means that there was no visit.

A factor keeps the order of its levels, and its first level in use is the baseline. Ordered factors
get treatment contrasts too. Times give the date in their own time zone. The shapes of an \code{sf}
object give its places unless it has a column \code{longitude}. List columns are ignored.

Dropped rows are counted in messages. Errors have the class \code{hectad_error}.
}
\section{Reading options}{
\describe{
\item{\code{season}}{The seasons to keep, as \code{2018} or \code{2010:2020}.}
\item{\code{season_start}}{The first day of each season, as \code{"10-01"}.}
\item{\code{grid}}{The size of sites: \code{"1km"} (the default), \code{"500m"}, \code{"tetrad"}, \code{"hectad"}, \code{"h3:7"}.}
\item{\code{sites}}{Site covariates, joined by id: a path or a data frame.}
\item{\code{column}}{Columns' roles where the names do not settle them, as \code{c(species = "Taxon")}.}
\item{\code{portal}}{The path of a TOML profile that describes the columns of a portal's exports.}
\item{\code{taxon_group}}{The taxon group to keep, where a column gives each species' group.}
\item{\code{keep}}{Columns of a portal's download to keep for formulas.}
\item{\code{from}, \code{to}, \code{bbox}}{The dates to keep, and the area as west, south, east, north in degrees.}
\item{\code{crs}}{The EPSG code of \code{x} and \code{y} columns, and of the squares.}
\item{\code{date_order}, \code{decimal}, \code{encoding}, \code{sheet}}{How a file is written, as
  \code{"dmy"}, \code{"comma"}, \code{"windows-1252"} and a sheet's name.}
\item{\code{synonyms}, \code{names}}{A file of names and their accepted names; and whether names are
  \code{"scientific"} or \code{"vernacular"}.}
\item{\code{all_protocols}}{Keep every complete eBird checklist.}
\item{\code{occasion_days}}{Days in one occasion of a camera trap.}
\item{\code{threads}}{Threads to use: by default \code{getOption("hectad.threads")}, or else one for
  each core. Results are the same for any number.}
}
}
\value{
\code{visit_table()} returns a data frame. The others return a \code{hectad_records} list with
\code{species}, \code{seasons}, \code{n_sites}, \code{n_visits}, \code{covariates}, the
\code{account} of the rows and the data frame \code{coverage}. It can be saved, and opened by the same version of hectad.
}
\examples{
county <- example_records(season = 2024)
county
head(visit_table(county, "Fictula riparia"))
}
