#!/usr/bin/env bash
# Installs the Debian packages that one kind of work needs, if any is missing.
# usage: setup.sh build|test|lint|bench|sanitize
set -euo pipefail

case "${1:-build}" in
build)
  commands=(g++:g++ cmake:cmake ninja:ninja-build ccache:ccache mold:mold npm:npm git:git python3:python3)
  mapfile -t packages <"$(dirname "$0")/libraries.txt"
  packages+=(python3-venv python3-pip libgtest-dev libgmock-dev librapidcheck-dev)
  ;;
test)
  commands=(chromium:chromium java:default-jre-headless mvn:maven zsh:zsh fish:fish strace:strace)
  packages=(postgresql mariadb-server)
  ;;
lint)
  commands=()
  packages=(clang-format-22 clang-tidy-22 clang-tools-22)
  ;;
bench)
  commands=()
  packages=(time)
  ;;
sanitize)
  commands=()
  packages=(clang-22 libclang-rt-22-dev llvm-22)
  ;;
*)
  echo "usage: setup.sh build|test|lint|bench|sanitize" >&2
  exit 2
  ;;
esac

if ! command -v dpkg-query >/dev/null; then
  echo "This is not a Debian system, so nothing is installed. docs/development.md lists what is needed." >&2
  exit 0
fi

missing=()
for pair in "${commands[@]}"; do
  command -v "${pair%%:*}" >/dev/null || missing+=("${pair##*:}")
done
for package in "${packages[@]}"; do
  [[ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" == installed ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
echo "Installing ${missing[*]}" >&2
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}" >/dev/null
