library(testthat)
library(hectad)

test_check("hectad")
