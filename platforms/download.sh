#!/bin/sh
# Unpacks into a folder the authors' source of some Debian packages, or their arm64 binaries. Both
# come from the system's own mirrors, but through lists of their own, so this needs no root and
# leaves apt and dpkg as they were.
set -eu
[ $# -ge 3 ] || { echo "Usage: $0 source|arm64 FOLDER PACKAGE..." >&2 && exit 4; }
command -v apt-get >/dev/null || { echo "$0 needs Debian's apt-get." >&2 && exit 1; }
kind=$1 folder=$2
shift 2
mkdir -p "$folder"
cd "$folder"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial" "$work/archives/partial" "$work/sources"

own_apt() {
    # shellcheck disable=SC2086
    apt-get -qq -o Dir::State="$work" -o Dir::State::status=/dev/null -o Dir::Cache="$work" \
        -o APT::Sandbox::User="$(id -un)" -o Acquire::Languages=none -o Acquire::Retries=3 \
        $options "$@"
}

# One broken source fails the update, though the others may have all that we need.
update_lists() {
    own_apt update 2>"$work/log" || cat "$work/log" >&2
}

echo "Downloading ($kind): $*"
if [ "$kind" = source ]; then
    for list in /etc/apt/sources.list /etc/apt/sources.list.d/*; do
        [ ! -f "$list" ] || sed -E 's/^deb /deb-src /; s/^Types:.*/Types: deb-src/' "$list" \
            >"$work/sources/${list##*/}"
    done
    options="-o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts=$work/sources"
    update_lists
    (cd "$work" && own_apt source --tar-only --only-source "$@" >/dev/null)
    for package; do
        rm -rf "$package"
        mkdir "$package"
        tar -x -C "$package" --strip-components=1 --no-same-owner \
            -f "$work/$package"_*.orig.tar.*[!c] # Not the signature, .asc.
    done
else
    options="-o APT::Architecture=$kind -o APT::Architectures=$kind"
    update_lists
    own_apt install --download-only --no-install-recommends "$@" >/dev/null
    mkdir -p .contents
    for archive in "$work"/archives/*.deb; do
        dpkg-deb --vextract "$archive" . >".contents/${archive##*/}"
    done
    # A link from the root must stay inside the folder.
    find . -type l -lname '/*' -exec sh -c \
        'for link; do ln -sfnr ".$(readlink "$link")" "$link"; done' sh {} +
fi
