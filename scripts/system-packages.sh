#!/bin/sh
# Makes sure that the named programs are there: with apt when run as root, and otherwise by saying how.
set -eu

has_java() {
    version=$("${JAVA_HOME:+$JAVA_HOME/bin/}java" -version 2>&1 | sed -n 's/.* version "\([0-9]*\).*/\1/p')
    [ "${version:-0}" -ge 17 ]
}

missing=
for need in "$@"; do
    case $need in
        java) has_java || missing="$missing default-jre-headless" ;;
        venv) "${PYTHON:-python3}" -c 'import ensurepip' 2>/dev/null || missing="$missing python3-venv" ;;
        postgresql)
            ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || missing="$missing postgresql"
            [ -e /usr/share/java/postgresql.jar ] || missing="$missing libpostgresql-jdbc-java" ;;
        *) command -v "$need" >/dev/null || missing="$missing $need" ;;
    esac
done
[ -n "$missing" ] || exit 0

if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
    echo "Missing:$missing. Install with: sudo apt-get install$missing" >&2
    exit 1
fi
apt-get update -qq
# shellcheck disable=SC2086
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
case $missing in *jre*) has_java || { echo "Java 17 or later is needed; install it, and set JAVA_HOME" >&2; exit 1; } ;; esac
