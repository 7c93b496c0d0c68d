#!/bin/sh
# Builds src/libhectad_r.a. Makevars runs it in src/, with R's C compiler in R_CC.
#
#   HECTAD_PROFILE    `dev` builds quickly and runs slowly; the default is `release`
#   HECTAD_WORKSPACE  a checkout to build from, instead of the package's own Rust sources
#   CARGO_BUILD_JOBS  the number of compiler processes; a source package uses 2 by default
#   CARGO_TARGET_DIR  where compiled code is kept
set -eu

PATH="$PATH:$HOME/.cargo/bin"
if ! cargo --version || ! rustc --version; then
  echo "hectad needs Rust 1.100 or later to build: see https://rustup.rs" >&2
  exit 1
fi

here="$(pwd)"
scratch="$here/scratch"
mkdir -p "$scratch"
trap 'cd "$here" && rm -rf scratch' EXIT
if [ -n "${HECTAD_WORKSPACE:-}" ]; then
  cd "$HECTAD_WORKSPACE"
elif [ -f ../../bridge/Cargo.toml ]; then
  cd ../../..
elif [ -f workspace.tar.xz ]; then
  xz -dc workspace.tar.xz | (cd scratch && tar xf -)
  cd scratch/workspace
  # CRAN allows a source package two cores.
  export CARGO_BUILD_JOBS="${CARGO_BUILD_JOBS:-2}"
else
  echo "This copy of the package lacks its Rust sources. Install from a checkout with" >&2
  echo "R CMD INSTALL bindings/r, or make a tarball with bindings/r/tools/make-tarball.sh" >&2
  exit 1
fi

if [ -n "${HECTAD_TARGET:-}" ]; then
  # Rust links its build scripts against libgcc_eh, which Rtools lacks and they do not use.
  : >"$scratch/libgcc_eh.a"
  LIBRARY_PATH="${LIBRARY_PATH:-};$(cygpath -m "$scratch")"
  export LIBRARY_PATH CARGO_TARGET_X86_64_PC_WINDOWS_GNU_LINKER=x86_64-w64-mingw32.static.posix-gcc.exe
else
  # R's headers need R's compiler. Naming it in CC would make cargo rebuild all C that it has built.
  printf '#!/bin/sh\nPATH="%s" exec %s "$@"\n' "$PATH" "$R_CC" >"$scratch/cc"
  chmod +x "$scratch/cc"
  PATH="$scratch:$PATH"
fi

target_dir="${CARGO_TARGET_DIR:-target}"
profile="${HECTAD_PROFILE:-release}"
cargo build --locked --package hectad-r --profile "$profile" --target-dir "$target_dir" \
  ${HECTAD_TARGET:+--target "$HECTAD_TARGET"}
[ "$profile" = dev ] && profile=debug
cp "$target_dir/${HECTAD_TARGET:-.}/$profile/libhectad_r.a" "$here"
