"""A slow and plain search that shares no code with the router.

It steps from node to node, and remembers the last few segments in full.
"""

import heapq
from itertools import count

import numpy as np

from graphium.graph.geometry.distance import step_lengths


class Reference:
    def __init__(self, table, access):
        self.rows = {row["id"]: row for row in table.to_pylist()}
        self.access = access
        self.forbidden = {
            (row["id"], *path["to_ids"])
            for row in self.rows.values()
            for path in row["forbidden_paths"]
            if path["access"] & access
        }
        self.beginnings = {path[:n] for path in self.forbidden for n in range(1, len(path))}
        self.metres = {}
        for id_, row in self.rows.items():
            steps = step_lengths(np.array(row["lons"]), np.array(row["lats"]))
            self.metres[id_] = (steps / steps.sum() * row["length_cm"] / 100).tolist()

    def is_open(self, id_, tow):
        return bool(self.rows[id_]["access_tow" if tow else "access_bkw"] & self.access)

    def onward(self, trail, tow):
        """Yield the trails and directions that may follow a trail of segment ids."""
        for turn in self.rows[trail[-1]]["connections"]:
            longer = (*trail, turn["to_id"])
            endings = [longer[n:] for n in range(len(longer))]
            if (
                turn["from_tow"] == tow
                and turn["access"] & self.access
                and self.is_open(turn["to_id"], turn["to_tow"])
                and self.forbidden.isdisjoint(endings)
            ):
                yield (
                    next((e for e in endings if e in self.beginnings), longer[-1:]),
                    turn["to_tow"],
                )

    def best(self, nodes):
        """Return the least metres through some nodes, or None."""
        order = count()
        queue = [
            (0.0, next(order), (1, (id_,), tow, at, False))
            for id_, row in self.rows.items()
            for at, node in enumerate(row["node_ids"])
            for tow in (True, False)
            if node == nodes[0] and self.is_open(id_, tow)
        ]
        done = set()
        while queue:
            cost, _, state = heapq.heappop(queue)
            if state[0] == len(nodes):
                return cost
            if state not in done:
                done.add(state)
                for price, following in self._moves(state, nodes):
                    heapq.heappush(queue, (cost + price, next(order), following))
        return None

    def _moves(self, state, nodes):
        stop, trail, tow, at, moved = state
        id_ = trail[-1]
        row = self.rows[id_]
        if row["node_ids"][at] == nodes[stop]:
            yield 0, (stop + 1, trail, tow, at, False)
            if moved and self.is_open(id_, not tow):
                yield 0, (stop + 1, (id_,), not tow, at, False)
        ahead = at + 1 if tow else at - 1
        if 0 <= ahead < len(row["node_ids"]):
            yield self.metres[id_][min(at, ahead)], (stop, trail, tow, ahead, True)
        else:
            for longer, to_tow in self.onward(trail, tow):
                entry = 0 if to_tow else len(self.rows[longer[-1]]["node_ids"]) - 1
                yield 0, (stop, longer, to_tow, entry, False)
