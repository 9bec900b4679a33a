"""A graph through time, after Raphtory: events go in, in any order, and any time can be viewed.

Sources give tables of `events`. A `TemporalGraph` indexes them and cuts views, and `analyse` runs
an analyser on each. Roads take one step more: `roads` turns their intervals into events.
"""

from graphium.analysis.history.events import Event, Op
from graphium.analysis.history.graph import TemporalGraph, View
from graphium.analysis.history.queries import analyse, time_range
from graphium.analysis.history.sources import read

__all__ = ["Event", "Op", "TemporalGraph", "View", "analyse", "read", "time_range"]
