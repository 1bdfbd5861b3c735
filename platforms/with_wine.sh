#!/bin/sh
# Runs a command while a Wine of its own is up, in the folder named first. It needs no display, and
# fetches nothing.
set -eu
mkdir -p "$1"
WINEPREFIX=$(realpath "$1")
shift
export WINEPREFIX WINEDEBUG=-all LC_ALL=C.UTF-8
export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe,winebus.sys,wineusb.sys='
export DBUS_SYSTEM_BUS_ADDRESS=disabled:
unset DISPLAY WAYLAND_DISPLAY

# Wine's own processes start now and stay, or they would hold some test's pipes open.
trap 'wineserver --kill || true' EXIT
trap 'exit 130' INT TERM
log=$WINEPREFIX/boot.log
{ wineserver --persistent && HOME=$WINEPREFIX wine wineboot; } </dev/null >"$log" 2>&1 ||
    { cat "$log" >&2 && exit 1; }
"$@"
