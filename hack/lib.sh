# shellcheck shell=bash
# What the scripts under hack/ share. Written for bash 3.2, which macOS ships.

# shellcheck disable=SC2034 # used by the scripts that source this one
ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# Outside the checkout, so that every clone shares what was built or downloaded.
CACHE=${BRIDLE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/bridle}
export CGO_ENABLED=0

say() { echo "$*" >&2; }
die() { say "error: $*"; exit 1; }
have() { command -v "$1" >/dev/null; }

# locked NAME COMMAND... runs the command while no other holds the lock NAME.
# macOS has no flock; there, run one make at a time.
locked() {
  local name=$1
  shift
  mkdir -p "$CACHE"
  (
    if have flock; then flock 9; fi
    "$@" 9>&-
  ) 9>"$CACHE/$name.lock"
}

# cached NAME FILL [ARG...] prints the cache directory NAME, after running
# `FILL DIRECTORY ARG...` if no earlier call has completed it.
cached() {
  [[ -e $CACHE/$1/.complete ]] || locked "$1" fill_cache "$@" >&2 || die "could not provide $1"
  echo "$CACHE/$1"
}

fill_cache() {
  local dir=$CACHE/$1 fill=$2
  [[ ! -e $dir/.complete ]] || return 0
  say "Preparing $1 (once)"
  shift 2
  rm -rf "$dir" && "$fill" "$dir" "$@" && touch "$dir/.complete"
}

# conda NAME SPEC... prints the directory of programs installed from conda-forge.
conda() {
  local name=$1 dir
  shift
  dir=$(cached "$name" conda_create "$@") || exit
  echo "$dir/bin"
}

conda_create() {
  local dir=$1
  shift
  # micromamba's package cache doesn't take concurrent writers well.
  locked micromamba micromamba create --yes --quiet --prefix "$dir" --override-channels --channel conda-forge "$@"
}

is_root_debian() { [[ $EUID == 0 ]] && have apt-get; }

# debian PACKAGE... installs those of the packages that are missing.
debian() {
  local package missing=()
  for package; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  [[ ${#missing[@]} == 0 ]] || locked apt apt_install "${missing[@]}" >&2 || die "could not install ${missing[*]}"
}

apt_install() {
  say "Installing $*"
  apt-get update -qq &&
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

# The commit of the last release, 0.1.0.
RELEASED=3ab93ae

# unpack_released DIRECTORY also downloads its modules, which what runs on the test cluster's network can't.
unpack_released() { mkdir -p "$1" && git -C "$ROOT" archive "$RELEASED" | tar -x -C "$1" && go -C "$1" mod download; }

KUBERNETES_VERSION=1.34

# kubernetes_programs prints the directory of the control plane, the kubelet, kubectl and Helm.
kubernetes_programs() {
  conda "kubernetes-$KUBERNETES_VERSION" "kubernetes-server=$KUBERNETES_VERSION" "kubernetes-node=$KUBERNETES_VERSION" \
    "kubernetes-client=$KUBERNETES_VERSION" kubernetes-helm
}

# Helm 3.17 brought --take-ownership.
helm_is_recent() { [[ $(helm version --short 2>/dev/null) =~ ^v(3\.(1[7-9]|[2-9][0-9])|[4-9])\. ]]; }

# provide_clients puts kubectl and Helm on PATH.
provide_clients() {
  local path
  if have micromamba && ! { have kubectl && helm_is_recent; }; then
    PATH=$(conda "clients-$KUBERNETES_VERSION" "kubernetes-client=$KUBERNETES_VERSION" kubernetes-helm):$PATH
  fi
  if ! have kubectl; then
    path=$("$ROOT/hack/envtest.sh") || die "kubectl could not be fetched; install it"
    PATH=$PATH:$path
  fi
  if ! helm_is_recent; then
    path=$("$ROOT/hack/tool.sh" helm) || die "Helm could not be built; install 3.17 or later"
    PATH=${path%/*}:$PATH
  fi
}

# without PROGRAM SPECS says that some specs will be skipped. CI skips none.
without() {
  [[ -z ${CI:-} ]] || die "$1 is missing, and CI runs $2 too"
  say "notice: $1 is missing, so $2 will be skipped"
}

# provide_program PROGRAM PACKAGE SPECS installs Debian's package where it may.
provide_program() {
  if have "$1"; then
    return
  elif is_root_debian; then
    debian "$2"
  else
    without "$1" "$3"
  fi
}

# provide_chromium prints the path of a browser for the dashboard's specs, if there is one.
provide_chromium() {
  local name
  for name in chromium chromium-browser google-chrome "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"; do
    ! type -P "$name" || return 0
  done
  if is_root_debian; then
    debian chromium fonts-dejavu-core && type -P chromium
  else
    without "Chromium or Chrome (BRIDLE_TEST_CHROMIUM)" "the specs that need a browser"
  fi
}

# sandbox_programs ARCH prints the path of an archive of the sandbox image's programs.
sandbox_programs() {
  local dir
  dir=$(cached "sandbox-$1-$(cksum <"$ROOT/hack/sandbox-root.sh" | cut -d ' ' -f 1)" pack_sandbox_programs "$1") || exit
  echo "$dir/programs.tar"
}

# pack_sandbox_programs DIRECTORY ARCH
pack_sandbox_programs() {
  # shellcheck disable=SC2016 # The inner shell expands them.
  local pack='root=$(mktemp -d) && bash -c "$1" unpack "$0" "$root" >&2 && tar -c --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner -C "$root" . && rm -rf "$root"'
  local on_debian=(env)
  if ! have apt-get; then
    have docker || die "the sandbox image is made from Debian's packages, which takes apt or Docker, and there is neither"
    on_debian=(docker run --rm debian:12-slim)
  fi
  mkdir -p "$1" && "${on_debian[@]}" bash -c "$pack" "$2" "$(<"$ROOT/hack/sandbox-root.sh")" >"$1/programs.tar"
}

version() { awk '$1 == "appVersion:" { print $2 }' "$ROOT/charts/bridle/Chart.yaml"; }

# build_stripped GO_BUILD_ARG... builds programs as they are shipped. The Makefile explains the flags.
build_stripped() { go build -trimpath -tags=grpcnotrace -ldflags="-s -w -X=bridle.dev/bridle/internal/cli.Version=$(version)" "$@"; }

# npm_packages DIRECTORY [FLAG...] installs what its package-lock.json pins, unless that is in place.
npm_packages() {
  local dir=$ROOT/$1
  [[ $dir/package-lock.json -nt $dir/node_modules/.package-lock.json ]] || return 0
  have npm || die "$1 needs Node.js and npm"
  (cd "$dir" && npm ci --no-audit --no-fund --ignore-scripts --loglevel=error "${@:2}") >&2
}

# recent_node prints a Node.js that runs TypeScript and MCP's conformance suite. Without one, their specs skip and say so.
recent_node() {
  local dir
  if node -e 'process.exit(+!process.features.typescript)' 2>/dev/null || ! have micromamba; then
    echo node
  else
    dir=$(conda nodejs-22 nodejs=22) && echo "$dir/node"
  fi
}
