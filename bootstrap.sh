#!/bin/sh
# Generates ./configure.
set -e
cd "$(dirname "$0")"
mkdir -p m4
exec autoreconf --install
