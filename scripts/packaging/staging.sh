# shellcheck shell=bash
# What build-deb and build-rpm share: their one argument, and a copy of the source to build in.

# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib/common.sh"

VERSION=$(sed -n "s/^  version: '\(.*\)',$/\1/p" "$SOURCE_ROOT/meson.build")

# stage [FOLDER]: sets OUTPUT, and WORK, which holds the source in acctfs-$VERSION until the exit.
stage() {
    case ${1-} in
    -h | --help) show_usage && exit ;;
    -*) usage_error "unknown option '$1'" ;;
    esac
    (($# <= 1)) || usage_error "unexpected argument '$2'"

    umask 022
    OUTPUT=$(realpath -m "${1:-$SOURCE_ROOT/build-packages}")
    WORK=$(mktemp -d)
    trap 'rm -rf "$WORK"' EXIT
    mkdir -p "$OUTPUT" "$WORK/acctfs-$VERSION"
    cp -R "$SOURCE_ROOT"/{LICENSE,README.md,meson.build,backend,cache,docs,fs,scripts,tests} \
        "$WORK/acctfs-$VERSION"
}

# quietly COMMAND...: shows what COMMAND printed only if it fails.
quietly() {
    "$@" &>"$WORK/log" || die "$1 failed:"$'\n'"$(tail -n 30 "$WORK/log")"
}

# apt_get ARGUMENT...
apt_get() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -y --no-install-recommends)
    require_root "to install the build tools"
    say "installing the build tools"
    "${apt[@]}" -qq update || say "some package lists are out of date; going on with those at hand"
    quietly "${apt[@]}" "$@"
}

# deliver PACKAGE...
deliver() {
    cp -- "$@" "$OUTPUT"
    printf '%s\n' "${@/#*\//$OUTPUT/}"
}
