"""The predicates of a road graph, each read for a whole batch of entities.

One is named by the kind of its subject and a field of the GraphQL schema, as in `segment.turns`. An
argument follows after a dot, as in `segment.tag.surface`.
"""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np
import orjson
from pydantic.alias_generators import to_camel

from graphium.analysis.query.limits import QueryBudget
from graphium.analysis.query.network import Entity, Network, Row
from graphium.graph.lineage import lineage_of
from graphium.graph.schema import ATTRIBUTES, UNITS_PER_DEGREE, access_names, in_degrees

Entities = Collection[Entity]
Found = dict[Entity, Any]
Reader = Callable[[Network, Entities, str, QueryBudget], Found]
"""Takes entities of its own kind, and the predicate's argument."""


def _of_segment(*columns: str, read: Callable[..., Any] = lambda value: value) -> Reader:
    def reader(network: Network, segments: Entities, argument: str, budget: QueryBudget) -> Found:
        rows = network.rows([segment.id for segment in segments], list(columns))
        return {Entity("segment", id): read(*map(row.get, columns)) for id, row in rows.items()}

    return reader


def _of_turn(read: Callable[[Row], Any], *columns: str) -> Reader:
    def reader(network: Network, turns: Entities, argument: str, budget: QueryBudget) -> Found:
        return {turn: read(row) for turn, row in network.turns(turns, list(columns)).items()}

    return reader


def _of_entity(read: Callable[[Entity], Any]) -> Reader:
    return lambda network, entities, argument, budget: {each: read(each) for each in entities}


def _tag(network: Network, segments: Entities, key: str, budget: QueryBudget) -> Found:
    def value(tags: list[Row]) -> str | None:
        return next((tag["value"] for tag in tags if tag["key"] == key), None)

    return _of_segment("tags", read=value)(network, segments, "", budget)


def _name(network: Network, segments: Entities, language: str, budget: QueryBudget) -> Found:
    if language:
        return _tag(network, segments, f"name:{language}", budget)
    return _of_segment("name")(network, segments, "", budget)


def _coordinate(
    column: str, network: Network, nodes: Entities, _: str, budget: QueryBudget
) -> Found:
    firsts = {node: ends[0] for node, ends in network.ends(nodes).items()}
    rows = network.rows({id for id, _ in firsts.values()}, [column])
    return {node: rows[id][column][end] / UNITS_PER_DEGREE for node, (id, end) in firsts.items()}


def _segments_at(network: Network, nodes: Entities, _: str, budget: QueryBudget) -> Found:
    return {
        node: list(dict.fromkeys(Entity("segment", id) for id, _ in ends))
        for node, ends in network.ends(nodes).items()
    }


def _neighbours(network: Network, segments: Entities, _: str, budget: QueryBudget) -> Found:
    def ends(ids: list[int]) -> list[Entity]:
        return [Entity("node", ids[0]), Entity("node", ids[-1])]

    nodes = _of_segment("node_ids", read=ends)(network, segments, "", budget)
    at = _segments_at(network, {node for both in nodes.values() for node in both}, "", budget)
    return {own: sorted({*at[start], *at[end]} - {own}) for own, (start, end) in nodes.items()}


def _records(network: Network, entities: Entities, layer: str, budget: QueryBudget) -> Found:
    """Return the records on segments or on turns, from one layer or from all."""
    store, turns = network.layer_store(budget), [each for each in entities if each.kind == "turn"]
    owners = {
        (turn.id, row["from_tow"], row["to_id"], row["to_tow"]): turn
        for turn, row in network.turns(turns, []).items()
    }
    ids, found = np.array(sorted({each.id for each in entities}), np.int64), dict[Entity, Any]()
    for name in (name for name in store.names if layer in ("", name)):
        for row in store.rows(name, ids).to_pylist():
            id, along = row["segment_id"], row["direction_tow"]
            turn = owners.get((id, along, row["to_id"], row["to_tow"]))
            if owner := Entity("segment", id) if row["to_id"] is None else turn:
                place = {"directionTow": along, "start": row["start"], "end": row["end"]}
                record = {"layer": name, **place, "data": orjson.loads(row["data"])}
                found.setdefault(owner, []).append(record)
    return found


def _lineage(network: Network, segments: Entities, version: str, budget: QueryBudget) -> Found:
    ids, found = np.array([segment.id for segment in segments], np.int64), dict[Entity, Any]()
    for row in lineage_of(ids, network.lineage(version, budget)).to_pylist():
        if row["new_id"] is not None:
            stretch = {
                "segmentId": row["new_id"],
                "start": row["old_start"],
                "end": row["old_end"],
                "otherStart": row["new_start"],
                "otherEnd": row["new_end"],
                "flipped": row["flipped"],
                "by": row["by"],
            }
            found.setdefault(Entity("segment", row["old_id"]), []).append(stretch)
    return found


def _modes(access: int) -> list[str]:
    return list(access_names(access))


def _paths(paths: list[Row]) -> list[Row]:
    return [{"toSegmentIds": path["to_ids"], "access": _modes(path["access"])} for path in paths]


def _turns(id: int, turns: list[Row]) -> list[Entity]:
    return [Entity("turn", id, place) for place in range(len(turns))]


def _successors(turns: list[Row]) -> list[Entity]:
    return sorted({Entity("segment", turn["to_id"]) for turn in turns})


LINKS: dict[str, Reader] = {
    "segment.startNode": _of_segment("node_ids", read=lambda ids: [Entity("node", ids[0])]),
    "segment.endNode": _of_segment("node_ids", read=lambda ids: [Entity("node", ids[-1])]),
    "segment.turns": _of_segment("id", "connections", read=_turns),
    "segment.successors": _of_segment("connections", read=_successors),
    "segment.neighbours": _neighbours,
    "node.segments": _segments_at,
    "turn.from": _of_entity(lambda turn: [Entity("segment", turn.id)]),
    "turn.to": _of_turn(lambda row: [Entity("segment", row["to_id"])]),
    "turn.node": _of_turn(
        lambda row: [Entity("node", row["node_ids"][-1 if row["from_tow"] else 0])], "node_ids"
    ),
}
VALUES: dict[str, Reader] = {
    **{
        f"segment.{to_camel(name)}": _of_segment(name)
        for name in ("id", "way_id", "node_ids", "tags")
    },
    **{f"segment.{each.member}": _of_segment(each.name, read=each.shown) for each in ATTRIBUTES},
    "segment.length": _of_segment("length_cm", read=lambda length: length / 100),
    "segment.geometry": _of_segment("lons", "lats", read=in_degrees),
    "segment.forbiddenPaths": _of_segment("forbidden_paths", read=_paths),
    "segment.name": _name,
    "segment.tag": _tag,
    "segment.records": _records,
    "segment.lineage": _lineage,
    "node.id": _of_entity(lambda node: node.id),
    "node.lon": partial(_coordinate, "lons"),
    "node.lat": partial(_coordinate, "lats"),
    "turn.fromTow": _of_turn(lambda row: row["from_tow"]),
    "turn.toTow": _of_turn(lambda row: row["to_tow"]),
    "turn.access": _of_turn(lambda row: _modes(row["access"])),
    "turn.records": _records,
    "_xid_": _of_entity(lambda entity: entity.xid),
}
WITH_ARGUMENT = {
    "segment.name",
    "segment.tag",
    "segment.records",
    "segment.lineage",
    "turn.records",
}
