"""A road graph as a source for the engine. Its columns are the posting lists already."""

import re
from difflib import get_close_matches

import orjson

from graphium.analysis.query.engine import Lists, Object, Wanted
from graphium.analysis.query.limits import QueryBudget
from graphium.analysis.query.network import Entity, Network
from graphium.analysis.query.predicates import LINKS, VALUES, WITH_ARGUMENT, Found
from graphium.errors import InvalidInput

_SLICE, _LINK_BYTES = 2000, 8
_NAME = re.compile(r"(?:(segment|node|turn)\.)?(-?[0-9]{1,19})(?:\.([0-9]{1,9}))?")


class RoadSource(Network):
    def fetch(self, wanted: Wanted, budget: QueryBudget) -> dict[str, Lists]:
        """A large batch is read in slices, so that a limit stops it before memory runs out."""
        found: dict[str, Lists] = {}
        size = 0
        for predicate, entities in wanted.items():
            name, argument = _known(predicate)
            read, kind = LINKS.get(name) or VALUES[name], name.partition(".")[0]
            subjects = [each for each in entities if each.kind == kind or name == "_xid_"]
            lists: Found = {}
            for start in range(0, len(subjects), _SLICE):
                some = read(self, subjects[start : start + _SLICE], argument, budget)
                some = {entity: each for entity, each in some.items() if each not in ([], None)}
                if name in LINKS:
                    size += _LINK_BYTES * sum(map(len, some.values()))
                else:
                    size += len(orjson.dumps(list(some.values())))
                budget.require(size)
                lists |= some
            found[predicate] = (lists, {}) if name in LINKS else ({}, lists)
        return found

    def find(self, argument: str, name: str, budget: QueryBudget) -> Entity | None:
        """A bare number is a segment's id."""
        match = _NAME.fullmatch(name)
        if not match or (match[1] == "turn") != bool(match[3]) or abs(int(match[2])) >= 2**63:
            raise InvalidInput(
                f"an id on roads looks like segment.12, node.34 or turn.12.0, unlike {name[:50]!r}"
            )
        entity = Entity(match[1] or "segment", int(match[2]), int(match[3] or 0))
        if entity.kind == "node":
            return entity if self.ends([entity]) else None
        if entity.kind == "turn":
            return entity if self.turns([entity], []) else None
        return entity if len(self.graph.find([entity.id])) else None

    def start(self, uid: Entity) -> Object:
        return {"_uid_": uid.xid}


def _known(predicate: str) -> tuple[str, str]:
    kind, field, argument = [*predicate.split(".", 2), "", ""][:3]
    name = f"{kind}.{field}".removesuffix(".")
    if (name not in LINKS and name not in VALUES) or (argument and name not in WITH_ARGUMENT):
        similar = get_close_matches(predicate[:50], [*LINKS, *VALUES], cutoff=0.4)
        hint = f": did you mean {' or '.join(similar)}?" if similar else ""
        raise InvalidInput(f"roads have no predicate {predicate[:50]!r}{hint}")
    return name, argument
