"""The streets that closures cut off.

Each island, or weak component, has a main network: its longest strong component. Under closures,
its heir is the component that keeps most of it. A segment is cut off if it could be reached from
the main network and left for it, and now lacks one of the two, in whichever direction.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import orjson
import pyarrow as pa

from graphium.analysis.components.labels import joined, singletons
from graphium.analysis.components.report import CutOffSummary, Fate
from graphium.graph.columnar import strings
from graphium.graph.columnar.arrays import Floats, Ints, Mask, distinct, is_among
from graphium.graph.columnar.batches import array
from graphium.routing.live.closures import Closures
from graphium.routing.request import Mode
from graphium.routing.topology.connectivity import Connectivity, profile_of
from graphium.routing.topology.turns import NOWHERE, build_turns
from graphium.util.json_lists import json_list

_PROPERTIES = ["id", "way_id", "name", "street_type", "length_cm"]
_FEATURES_AT_ONCE = 2048


@dataclass(frozen=True)
class CutOff:
    graph: pa.Table
    summary: CutOffSummary
    fates: dict[Fate, Mask]
    """No segment has more than one."""

    def geojson(self) -> Iterator[bytes]:
        """Yield a feature collection in pieces, with the summary as a further member."""
        summary = self.summary.to_json().encode()
        yield b'{"type":"FeatureCollection","name":"cut_off","summary":%b,"features":' % summary
        yield from json_list(_features(self.graph, self.fates), b"\n")
        yield b"}\n"


class OpenRoads:
    """A graph's network for one mode while nothing is closed. It does not hold on to the graph."""

    def __init__(self, graph: pa.Table, mode: Mode = Mode.CAR, tracks: bool = True) -> None:
        self._turns = build_turns(graph, profile_of(mode, tracks))
        self._network = network = Connectivity.of(self._turns)
        self._metres = array(graph, "length_cm") / 100
        ends = network.rows[network.tails], network.rows[network.heads]
        self._islands = joined(singletons(len(graph)), *ends)
        mains = self._mains(network, self._metres)
        self._is_main = self._segments(
            np.flatnonzero(np.isin(network.labels, network.labels[mains]))
        )
        self._is_served = np.logical_and(*self._in_and_out(network, mains))

    def cut_off(self, graph: pa.Table, closures: Closures) -> CutOff:
        """Return what closures do to the graph that this was made of."""
        network, is_shut = self._under(closures)
        heirs = self._mains(network, self._metres * self._is_main)
        has_way_in, has_way_out = self._in_and_out(network, heirs)
        is_lost = self._is_served & self._segments(~is_shut) & ~(has_way_in & has_way_out)
        is_closed = np.zeros(len(graph), bool)
        is_closed[closures.arcs // 2] = True
        summary = CutOffSummary(
            closed=int(is_closed.sum()),
            closed_turns=len(distinct(closures.turns)),
            cut_off=int(is_lost.sum()),
            cut_off_length=round(self._metres[is_lost].sum(), 2),
        )
        fates = {
            Fate.CUT_OFF: is_lost & ~has_way_in & ~has_way_out,
            Fate.NO_WAY_IN: is_lost & has_way_out,
            Fate.NO_WAY_OUT: is_lost & has_way_in,
            Fate.CLOSED: is_closed & ~is_lost,
        }
        return CutOff(graph, summary, fates)

    def _under(self, closures: Closures) -> tuple[Connectivity, Mask]:
        """Return the turns that remain, and which states are closed.

        Whoever closures leave no way on may turn back, as at any dead end.
        """
        turns, tails, heads = self._turns, self._network.tails, self._network.heads
        is_shut = is_among(turns.arcs, closures.arcs)
        kept = ~is_shut[tails] & ~is_shut[heads]
        if len(closures.turns):
            kept &= ~closures.ban(turns.arcs[tails], turns.arcs[heads])
        exits = np.bincount(tails[kept], minlength=len(is_shut))
        stuck = np.flatnonzero((exits == 0) & (np.diff(turns.onward.offsets) > 0) & ~is_shut)
        arcs = turns.arcs[stuck]
        backs = turns.base_states(arcs ^ 1)
        may_turn = (backs != NOWHERE) & ~closures.ban(arcs, arcs ^ 1)
        stuck, backs = stuck[may_turn], backs[may_turn]
        more = np.array([stuck, backs], np.int32)[:, ~is_shut[backs]]
        tails, heads = np.append(tails[kept], more[0]), np.append(heads[kept], more[1])
        return Connectivity(tails, heads, self._network.rows), is_shut

    def _mains(self, network: Connectivity, metres: Floats) -> Ints:
        """Return a state of that component of each island which has most of some metres."""
        labels, rows = network.memberships()
        totals = np.bincount(labels, metres[rows])
        best_first = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
        states = np.unique(network.labels, return_index=True)[1][best_first]
        return np.asarray(states[np.unique(self._islands[network.rows[states]], True)[1]])

    def _in_and_out(self, network: Connectivity, mains: Ints) -> tuple[Mask, Mask]:
        return self._segments(network.reached(mains)), self._segments(network.reached(mains, True))

    def _segments(self, states: Ints | Mask) -> Mask:
        marked = np.zeros(len(self._metres), bool)
        marked[self._network.rows[states]] = True
        return marked


def _features(graph: pa.Table, fates: dict[Fate, Mask]) -> Iterator[dict[str, object]]:
    shown = graph.select([*_PROPERTIES, "lons", "lats"])
    for fate, marked in fates.items():
        for batch in filter(len, shown.filter(marked).to_batches(_FEATURES_AT_ONCE)):
            lines = strings.points(batch, ",", "],[", "]").to_pylist()
            for row, line in zip(batch.select(_PROPERTIES).to_pylist(), lines, strict=True):
                properties = {
                    "status": fate,
                    "id": row["id"],
                    "wayId": row["way_id"],
                    "name": row["name"],
                    "streetType": row["street_type"],
                    "length": row["length_cm"] / 100,
                }
                geometry = {"type": "LineString", "coordinates": orjson.Fragment(f"[[{line}]")}
                yield {"type": "Feature", "geometry": geometry, "properties": properties}
