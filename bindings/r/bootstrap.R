# pak, remotes and devtools run this before they copy the package out of its checkout.
local({
  archive <- file.path(getwd(), "src", "workspace.tar.xz")
  package <- setwd("../..")
  on.exit(setwd(package))
  stopifnot(system2("sh", c("bindings/r/tools/bundle-workspace.sh", shQuote(archive))) == 0)
})
