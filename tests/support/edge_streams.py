"""Streams for tests, and a plain replay that shares no code with the product."""

import struct

import numpy as np


def binary(vertices, updates):
    """`updates` are rows of type, vertex, vertex."""
    rows = np.asarray(updates, np.uint32).reshape(-1, 3)
    packed = np.rec.fromarrays(rows.T, formats="u1,<u4,<u4")
    return struct.pack("<IQ", vertices, len(rows)) + packed.tobytes()


def text(vertices, updates):
    return f"{vertices} {len(updates)}\n" + "".join(f"{t} {a} {b}\n" for t, a, b in updates)


def random_updates(chance, vertices):
    """Return edges that leave paths, rings and cliques, among others that come and go."""
    order, edges = chance.permutation(vertices), [np.empty((0, 2), int)]
    for part in np.split(order, np.sort(chance.integers(0, vertices, chance.integers(4)))):
        path = np.column_stack([part[:-1], part[1:]])
        ring = np.column_stack([part, np.roll(part, 1)])
        clique = part[np.column_stack(np.triu_indices(min(len(part), 20), 1))]
        sparse = part[chance.integers(0, len(part) or 1, (len(part) // 2, 2))]
        edges.append([path, ring, clique, sparse][chance.integers(4)])
    passing = chance.integers(0, vertices, (2 * vertices, 2))
    return chance.permutation(np.concatenate([*edges, passing, passing[:, ::-1]]))


def typed(pairs):
    """Put a type in front of each pair: 0 where it inserts its edge, and 1 where it deletes it."""
    present, updates = set(), []
    for one, other in pairs.tolist():
        if one != other:
            updates.append((int(frozenset((one, other)) in present), one, other))
            present ^= {frozenset((one, other))}
    return updates


def plain_components(vertices, pairs):
    neighbours = [set() for _ in range(vertices)]
    for one, other in np.asarray(pairs).tolist():
        neighbours[one] ^= {other}
        neighbours[other] ^= {one}
    found, unseen = [], set(range(vertices))
    while unseen:
        members = [unseen.pop()]
        for vertex in members:
            members += (new := neighbours[vertex] & unseen)
            unseen -= new
        found.append(sorted(members))
    return sorted(found)


def components_of(summary):
    groups = {}
    for vertex, label in enumerate(summary.labels().tolist()):
        groups.setdefault(label, []).append(vertex)
    return sorted(groups.values())
