\name{merge_shards}
\alias{merge_shards}
\title{Merge the shards of an analysis or a validation}
\description{
With \code{shard = "I/N"}, \code{\link{analyse}} and \code{\link{validate}} do only the Ith of N shares of the
species, store the results in \code{out} and return \code{NULL}. Shards may run at the same time, on any machines
that see that directory. \code{merge_shards()} then writes the same files that one process would have written.
}
\usage{
merge_shards(directory, threads = NULL)
}
\arguments{
\item{directory}{The \code{out} of every shard.}
\item{threads}{The number of threads; by default one for each core.}
}
\value{
What \code{\link{analyse}} or \code{\link{validate}} returns, for the run that was started last in the directory.
}
\examples{
county <- example_records(season = 2024)
directory <- tempfile()
for (shard in c("1/2", "2/2")) analyse(county, out = directory, shard = shard)
merge_shards(directory)
}
