# Lists the name, version, licence and authors of each crate, from the manifests that `cargo vendor` writes.
function print_crate() {
  if (name != "") printf "%s %s (%s): %s\n", name, version, licence, (authors != "" ? authors : "the contributors to " (repository != "" ? repository : name))
  name = version = licence = authors = repository = ""
}
function read_value(text) {
  sub(/^[^"]*"/, "", text)
  sub(/"[^"]*$/, "", text)
  return text
}
BEGIN { print "The source package bundles these Rust crates.\n" }
FNR == 1 { print_crate() }
/^\[/ { is_package = ($0 == "[package]") }
!is_package { next }
/^name = / { name = read_value($0) }
/^version = / { version = read_value($0) }
/^license(-file)? = / { licence = read_value($0) }
/^repository = / { repository = read_value($0) }
/^authors = / { is_author_list = 1 }
is_author_list && /"/ { authors = authors (authors != "" ? ", " : "") read_value($0) }
/\]$/ { is_author_list = 0 }
END { print_crate() }
