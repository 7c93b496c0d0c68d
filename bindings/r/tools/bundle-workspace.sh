#!/bin/sh
# bundle-workspace.sh ARCHIVE [--vendor], from the root of a checkout: packs the Rust sources that
# the R package needs. With --vendor it adds every dependency, so that they build offline.
set -eu

stage="$(mktemp -d)"
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/workspace"
tar cf - --exclude=target Cargo.lock LICENSE crates bindings/bridge bindings/r/src/rust |
  (cd "$stage/workspace" && tar xf -)
members='members = ["crates/*", "bindings/bridge", "bindings/r/src/rust"]'
sed "s|^members = .*|$members|" Cargo.toml >"$stage/workspace/Cargo.toml"
(
  cd "$stage/workspace"
  # This drops the other members' dependencies from the lock file, and changes no version.
  cargo update --quiet --workspace
  if [ "${2:-}" = --vendor ]; then
    cargo vendor --quiet --locked --respect-source-config vendor >/dev/null
    mkdir .cargo
    printf '%s\n' '[source.crates-io]' 'replace-with = "bundled"' '[source.bundled]' \
      'directory = "vendor"' '[net]' 'offline = true' >.cargo/config.toml
  fi
)
(cd "$stage" && tar cf - workspace) | xz -3 -T0 >"$1"
