"""How many more times a local or private road counts in a weight. This needs no compiler."""

LOCAL_PENALTY, MINOR_PENALTY, PRIVATE_PENALTY = 3.0, 7.0, 11.0
"""From a leg's start, or to its end. Minor roads are the local tracks and service roads."""

LAST_RESORT = 1e6
"""For a local road between through roads."""

GATE_METRES, GATE_SECONDS = 30.0, 5.0
"""A local or private node or turn is penalised as this much road."""
