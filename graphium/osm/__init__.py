"""OpenStreetMap files to road graphs.

The stages, in order: `files` checks each input, `extract` reads it, `precedence` decides what each
file may replace, `snapshot` merges them, `roads` applies the tag rules, `segments` cuts the ways,
`network` joins the pieces, `restrictions` resolves the relations, and `graph` yields the batches.
`history` reads files with their timestamps, and `intervals` cuts their ways through time.
"""

from graphium.osm.input.files import SUFFIXES
from graphium.osm.reader import read_osm

__all__ = ["SUFFIXES", "read_osm"]
