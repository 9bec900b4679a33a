"""A source's data as this machine has it."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from graphium.osm.input.files import OsmFile
from graphium.osm.input.osmium_io import read_header
from graphium.upstream.change_log import ChangeLog
from graphium.upstream.files import LocalFile


@dataclass(frozen=True)
class Upstream:
    file: LocalFile
    log: ChangeLog | None
    """What a feed has changed since."""
    identity: str
    """Is the same wherever the same data was fetched."""
    time: datetime | None
    """The moment of the map that the data shows, if it says."""


def time_of(path: Path) -> datetime | None:
    if path.suffix.lower() != ".pbf":
        return None
    timestamp = read_header(OsmFile(path, "pbf"))[0].get("osmosis_replication_timestamp")
    return datetime.fromisoformat(timestamp) if timestamp else None
