#!/bin/sh
# Usage: stage.sh PROFILE
# Builds OSRM's files for a version, beside those that are being served.
set -eu

source=$GRAPHIUM_ATTACHMENTS/source.osm.pbf
if [ ! -e "$source" ]; then  # with --edits, the files are numbered
    source=$GRAPHIUM_ATTACHMENTS/source-1.osm.pbf
    echo "OSRM reads only source-1.osm.pbf, and so lacks the private edits." >&2
fi

map=$GRAPHIUM_WORK/map.osrm
osrm-extract --profile "$1" --data_version "$GRAPHIUM_VERSION" --output "$map" "$source"
osrm-contract "$map"
osrm-routed --trial --ip 127.0.0.1 --port 0 "$map"  # loads the files and exits
