"""A graph through time, after Raphtory: events go in, in any order, and any time can be viewed.

Sources give tables of `events`. A `TemporalGraph` indexes them and cuts views, and `analyse` runs
an analyser on each. Roads take one step more: `roads` turns their intervals into events.
On a cluster, a `router` sends the events to `partitions`, which make a `partitioned` graph.
"""

from graphium.analysis.history.events import Event, Op
from graphium.analysis.history.graph import TemporalGraph, View
from graphium.analysis.history.queries import analyse, time_range
from graphium.analysis.history.sources import read, read_onto

__all__ = ["Event", "Op", "TemporalGraph", "View", "analyse", "read", "read_onto", "time_range"]
