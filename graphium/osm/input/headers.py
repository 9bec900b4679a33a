"""The time of an OSM file's data, as its header states it."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from graphium.osm.input.files import OsmFile, format_of, start_of
from graphium.osm.input.osmium_io import read_header

_XML_TIME = re.compile(
    rb"""<(?:(?:osm|osmChange)\s(?:[^>]*\s)?timestamp|meta\s(?:[^>]*\s)?osm_base)=["']([^"']+)"""
)
"""The planet and osmconvert write the first form, and Overpass the second."""


def data_time(paths: Sequence[Path]) -> int | None:
    """Return the latest time of some sound files in milliseconds, if each of them states one."""
    times = [time for time in map(_stated_time, paths) if time]
    return max(times) if times and len(times) == len(paths) else None


def _stated_time(path: Path) -> int | None:
    if (encoding := format_of(path)) is None:
        return None
    if (file := OsmFile(path, encoding)).is_xml:
        found = _XML_TIME.search(start_of(path))
        text = found[1].decode("latin-1").replace("\\", "") if found else ""
    else:
        header = read_header(file)[0]
        text = header.get("osmosis_replication_timestamp") or header.get("timestamp")
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    is_plausible = datetime(2004, 1, 1, tzinfo=UTC) <= moment <= datetime.now(UTC)
    return int(moment.timestamp() * 1000) if is_plausible else None
