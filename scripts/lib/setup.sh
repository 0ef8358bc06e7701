# shellcheck shell=bash
# What every entry point sources: the checkout's root, installing packages, and running Python.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck disable=SC2034 # The scripts that source this one use it.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/ballast

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Prints the comment that opens the calling script.
usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
}

# need_packages NAME...: installs the Debian packages that are missing, and says which.
# Without dpkg it does nothing, and whatever needs a missing package names it.
need_packages() {
  command -v dpkg-query >/dev/null || return 0
  local installed package missing=()
  installed=$(dpkg-query -W -f '${Package}=${db:Status-Status} ' "$@" 2>/dev/null || true)
  for package in "$@"; do
    [[ " $installed" == *" $package=installed "* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  echo "Installing missing packages: ${missing[*]}" >&2
  local output apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -y -o DPkg::Lock::Timeout=300)
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
    apt=(sudo "${apt[@]}")
  fi
  # One unreachable source fails the update, yet the others may well have the packages.
  if ! output=$("${apt[@]}" update 2>&1; "${apt[@]}" --no-install-recommends install "${missing[@]}" 2>&1); then
    echo "$output" >&2
    die "could not install ${missing[*]}"
  fi
}

# install_once FOLDER COMMAND...: runs the command in that folder, made anew, unless it has succeeded
# there before. Its output goes to standard error.
install_once() {
  mkdir -p "$(dirname "$1")"
  (
    flock 9
    [[ ! -e $1/installed ]] || exit 0
    echo "Installing $1." >&2
    rm -rf "$1"
    mkdir "$1"
    cd "$1" || exit
    "${@:2}" >&2
    touch installed
  ) 9>"$1.lock"
}

# run_python PACKAGE ARG...: runs a package or module from scripts/ or the checkout's root.
# It prefers the system's interpreter, since a version manager's shim can add 100 ms to each call.
run_python() {
  local python=/usr/bin/python3
  [[ -x $python ]] || need_packages python3
  [[ -x $python ]] || python=python3
  PYTHONSAFEPATH=1 PYTHONPATH=$root/scripts:$root exec "$python" -m "$@"
}
