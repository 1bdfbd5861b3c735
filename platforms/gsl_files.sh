#!/bin/sh
# Lists the files in GSL's source folder that the project needs, which are a fifth of them. The
# linker says which members it would take from this machine's own GSL, and they have the files' names.
set -eu
wanted=$(grep -rhoE '\bgsl_\w+' src tests --include='*.[ch]' | sort -u | sed 's/^/-u/')
archives="$(gcc -print-file-name=libgsl.a) $(gcc -print-file-name=libgslcblas.a)"
cd "$1"
linked=$(mktemp)
trap 'rm -f "$linked"' EXIT
# shellcheck disable=SC2086
names=$(ld -r -t -t $wanted $archives -o "$linked" | sed -nE 's/.*\)(lt[0-9]+-)?(.*)\.o$/\2/p' | sort -u)
# Folders share some names, so a few files come needlessly. One that another includes cannot stand alone.
for name in $names; do
    for file in */"$name.c"; do
        grep -qF "#include \"$name.c\"" "${file%/*}"/*.c || echo "$file"
    done
done
