"""Converting only what a change to a map touches, with the code of a full conversion.

`maps` says what is needed of a map, `regions` converts a part of one, `changes` chooses the parts
and compares them, and `findings` keeps an import's findings by object.
"""

from graphium.osm.incremental.changes import ChangedGraph, convert_changes
from graphium.osm.incremental.findings import ChangedFindings, FindingsByObject, summarise
from graphium.osm.incremental.maps import MapView, ObjectIds

__all__ = [
    "ChangedFindings",
    "ChangedGraph",
    "FindingsByObject",
    "MapView",
    "ObjectIds",
    "convert_changes",
    "summarise",
]
