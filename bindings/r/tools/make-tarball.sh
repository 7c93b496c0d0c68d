#!/bin/sh
# Makes hectad_VERSION.tar.gz in the current directory: a source package that installs offline.
# Any arguments go to `R CMD build`.
set -eu

root="$(cd "$(dirname "$0")/../../.." && pwd)"
stage="$(mktemp -d)"
trap 'rm -rf "$stage"' EXIT
cp -R "$root/bindings/r" "$stage/hectad"
(cd "$root" && sh bindings/r/tools/bundle-workspace.sh "$stage/hectad/src/workspace.tar.xz" --vendor)
mkdir -p "$stage/hectad/inst" "$stage/manifests"
xz -dc "$stage/hectad/src/workspace.tar.xz" | (cd "$stage/manifests" && tar xf -)
awk -f "$root/bindings/r/tools/list-authors.awk" "$stage"/manifests/workspace/vendor/*/Cargo.toml >"$stage/hectad/inst/AUTHORS"
# The vignette needs the package built, and the checkout may have compiled most of it already.
HECTAD_WORKSPACE="$root" R CMD build "$@" "$stage/hectad"
