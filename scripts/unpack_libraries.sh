#!/usr/bin/env bash
# Unpacks Debian's packages of the C++ libraries that are not installed into FOLDER/usr, for a build that may not
# change the system, such as pip's. It needs no privileges, and does nothing on other systems.
# usage: unpack_libraries.sh FOLDER
set -euo pipefail

folder=$1
command -v dpkg-query >/dev/null && [[ ! -d $folder/usr ]] || exit 0
missing=()
while read -r package; do
  [[ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" == installed ]] || missing+=("$package")
done <"$(dirname "$0")/libraries.txt"
((${#missing[@]})) || exit 0

mkdir -p "$folder"/apt/{lists,archives}/partial
apt=(apt-get -qq -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)" -o "Dir::State::Lists=$folder/apt/lists"
  -o "Dir::Cache=$folder/apt" -o APT::Keep-Downloaded-Packages=true)
"${apt[@]}" update
"${apt[@]}" install --download-only --no-install-recommends -y "${missing[@]}"
for package in "$folder"/apt/archives/*.deb; do
  dpkg-deb --extract "$package" "$folder/part"
done
# A link to a library that the system has already points beside itself, at nothing.
find "$folder/part/usr/lib" -xtype l -name '*.so' | while read -r link; do
  ln -sfn "$(dirname "${link#"$folder/part"}")/$(basename "$(readlink "$link")")" "$link"
done
mv "$folder/part/usr" "$folder/usr"
rm -rf "$folder/apt" "$folder/part"
