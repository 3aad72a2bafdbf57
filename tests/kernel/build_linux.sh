#!/usr/bin/env bash
# usage: build_linux.sh SOURCE.tar.xz IMAGE JOBS
# Builds the arm64 kernel that linux.config describes, and keeps only its image.
set -euo pipefail
config=$(realpath "$(dirname "$0")/linux.config")
tree=$(mktemp -d "$2.XXXXXX")
trap 'rm -rf "$tree"' EXIT
tar -xf "$1" -C "$tree" --strip-components=1
make=(make -s -C "$tree" ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu- CC=aarch64-linux-gnu-gcc-12)
"${make[@]}" KCONFIG_ALLCONFIG="$config" allnoconfig
# Kconfig silently drops an option whose dependencies are off.
if grep ^CONFIG "$config" | grep -vxFf "$tree/.config"; then
  echo "this kernel doesn't take the options above" >&2
  exit 1
fi
"${make[@]}" -j "$3" Image
mv "$tree/arch/arm64/boot/Image" "$2"
