#!/usr/bin/env bash
# Puts Synapse, WordPress, PHP and MariaDB into one folder, for the tests. It needs Debian 12's apt.
# The packages are only unpacked, so no service is installed or started.
set -euo pipefail
mkdir -p "$1"
cd "$1"

if ! test -e synapse/installed; then
  "${PYTHON:-python3}" -m venv --clear synapse
  synapse/bin/pip install -q 'matrix-synapse==1.163.*'
  touch synapse/installed
fi

if ! test -e debian/installed; then
  if test "$(id -u)" = 0; then apt-get update -qq; fi
  rm -rf debian packages
  mkdir debian packages
  programs=(mariadb-server-core mariadb-client-core php8.2-cli php8.2-common php8.2-{mysql,opcache,xml})
  mapfile -t lacking < <(apt-get install -s --no-install-recommends "${programs[@]}" | awk '/^Inst/ {print $2}')
  (cd packages && apt-get download -qq wordpress "${programs[@]}" "${lacking[@]}")
  for package in packages/*.deb; do dpkg -x "$package" debian; done
  rm -r packages
  touch debian/installed
fi
