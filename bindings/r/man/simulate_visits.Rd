\name{simulate_visits}
\alias{simulate_visits}
\alias{study}
\title{Simulate records, and measure the models on them}
\description{
\code{simulate_visits()} simulates one county. \code{study()} measures each model's bias and coverage
over many.
}
\usage{
simulate_visits(..., seed = sample.int(.Machine$integer.max, 1))
study(study, out = NULL, models = NULL, replicates = NULL, seed = NULL, threads = NULL)
}
\arguments{
\item{...}{The county's constants, such as \code{sites}, \code{psi}, \code{p}, \code{base_visits},
  \code{habitat_effect}, \code{seasons}, \code{trend} and \code{species}. \code{rule} says who gets
  extra visits: \code{"fixed"}, \code{"sighting"}, \code{"latent"}, \code{"mixed"}, \code{"covariate"}
  or \code{"quality"}. An unknown name gives an error that lists them all.}
\item{seed}{A whole number. A simulation's comes from R's generator by default, and a study has its own.}
\item{study}{\code{"published"}, \code{"anchored"}, \code{"open-questions"}, \code{"diagnosis"},
  \code{"false-trend"}, \code{"uneven-sites"}, or the path of a TOML file.}
\item{out}{A directory for the tables and figures.}
\item{models}{Keep only these of the study's models.}
\item{replicates}{Counties to simulate for each scenario.}
\item{threads}{Threads to use. Results are the same for any number.}
}
\value{
\code{simulate_visits()} returns a data frame of visits or, for several species, of records. Its
attributes \code{truth} and \code{site_truth} are data frames. \code{study()} returns a list with the
data frames \code{cells} and \code{replicates}.
}
\examples{
visits <- simulate_visits(sites = 100, rule = "sighting", seed = 1)
attr(visits, "truth")
head(study("published", models = "flex", replicates = 5)$cells)
}
