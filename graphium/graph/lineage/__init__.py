"""Which stretch of one version is which stretch of another, and moving records accordingly."""

from graphium.graph.lineage.abridged import lineage_of, listed_ids
from graphium.graph.lineage.carrying import PLACES, TURNS, Carried, carry, carry_turns
from graphium.graph.lineage.tracing import LINEAGE, trace

__all__ = [
    "LINEAGE",
    "PLACES",
    "TURNS",
    "Carried",
    "carry",
    "carry_turns",
    "lineage_of",
    "listed_ids",
    "trace",
]
