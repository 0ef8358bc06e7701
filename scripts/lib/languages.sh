# shellcheck shell=bash
# The toolchains of the interoperability tests' client programs. Source it after setup.sh.
# shellcheck disable=SC2154 # That sets $cache.

need_jdk() {
  command -v javac >/dev/null || need_packages openjdk-17-jdk-headless
}

# npm_install PACKAGE...: into the current folder.
npm_install() {
  command -v npm >/dev/null || need_packages nodejs npm
  npm install --prefix . --loglevel error --ignore-scripts --no-audit --no-fund --no-update-notifier "$@"
}

# Puts Go on the PATH. Debian's is too old for the clients, but it can download a newer one, which
# Go publishes as a module.
use_go() {
  local version=1.26.8
  unset GOROOT
  export GOTOOLCHAIN=local
  install_once "$cache/go-$version" unpack_go "$version"
  export PATH=$cache/go-$version/bin:$PATH
  # Unoptimized code compiles faster, and is fast enough for a few thousand records.
  export CGO_ENABLED=0 GOFLAGS="-buildvcs=false '-gcflags=all=-N -l -dwarf=false'"
}

unpack_go() {
  local module
  command -v go >/dev/null || need_packages golang-go ca-certificates
  module=golang.org/toolchain@v0.0.1-go$1.linux-$(go env GOARCH)
  go mod download "$module"
  # A module's files are read-only, none is executable, and no inner one may be called go.mod.
  cp -r --no-preserve=mode "$(go env GOMODCACHE)/$module/." .
  chmod -R +x bin pkg/tool
  find . -name _go.mod -execdir cp _go.mod go.mod \;
}
