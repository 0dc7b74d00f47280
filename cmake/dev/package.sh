# shellcheck shell=bash disable=SC2154 # sourced by ./dev
# usage: package           a .deb and a tarball, in build/packages
need package
build_product
umask 022
rm -rf "$build/packages"
formats=TGZ
if command -v dpkg-shlibdeps >/dev/null; then formats+=';DEB'; fi
cpack --config "$build/CPackConfig.cmake" -G "$formats" >&2
rm -rf "$build/packages/_CPack_Packages"
printf '%s\n' "$build"/packages/*
