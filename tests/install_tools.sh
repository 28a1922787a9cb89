#!/bin/sh
# Installs the browser and the database servers that some tests use, where that can be done
# without asking for a password. Tests that lack one skip and say so; under CI they fail.

has_chromium() { command -v chromium || command -v chromium-browser || command -v google-chrome; }
has_postgres() { command -v initdb || ls /usr/lib/postgresql/*/bin/initdb; }
has_mariadb() { command -v mariadb-install-db && { command -v mariadbd || ls /usr/sbin/mariadbd; }; }

packages=""
has_chromium >/dev/null 2>&1 || packages="chromium"
has_postgres >/dev/null 2>&1 || packages="$packages postgresql"
has_mariadb >/dev/null 2>&1 || packages="$packages mariadb-server"

if [ -n "$packages" ] && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
    # shellcheck disable=SC2086
    apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $packages >/dev/null
fi
has_chromium >/dev/null 2>&1 || .venv/bin/playwright install chromium ||
    echo "Chromium could not be installed, so the browser tests cannot run."
