"""From a GraphQL selection to the engine's steps."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import graphql as gql

from graphium.analysis.query.engine import Step
from graphium.analysis.query.limits import QueryBudget, check_steps
from graphium.errors import InvalidInput

Info = gql.GraphQLResolveInfo[Any]

ENTITIES = ("Segment", "Node", "Turn")
"""The types whose fields are predicates. The others arrive whole, as values."""


class Planner:
    """For one root field of a query that has been validated."""

    def __init__(self, info: Info, budget: QueryBudget) -> None:
        self._info, self._budget = info, budget
        self._count = 0

    def steps(
        self, kind: gql.GraphQLType, nodes: Iterable[gql.FieldNode], depth: int
    ) -> list[Step]:
        owner = gql.get_named_type(kind)
        if not isinstance(owner, gql.GraphQLObjectType) or owner.name not in ENTITIES:
            return []
        self._budget.limits.check_depth(depth)
        merged: dict[str, list[gql.FieldNode]] = {}
        spread: set[str] = set()
        for node in nodes:
            for field in self._fields(node.selection_set, spread):
                merged.setdefault((field.alias or field.name).value, []).append(field)
        self._count += len(merged)
        check_steps(self._count)
        steps = []
        for key, fields in merged.items():
            if (name := fields[0].name.value) != "__typename":
                definition = owner.fields[name]
                given = gql.get_argument_values(definition, fields[0], self._info.variable_values)
                texts = [value for value in given.values() if isinstance(value, str)]
                predicate = ".".join([owner.name.lower(), name, *texts])
                children = self.steps(definition.type, fields, depth + 1)
                steps.append(Step(slot(key), predicate, children, window(given)))
        return steps

    def _fields(
        self, selection: gql.SelectionSetNode | None, spread: set[str]
    ) -> Iterator[gql.FieldNode]:
        """The schema has no abstract types, so every valid fragment applies."""
        self._budget.require()
        for node in selection.selections if selection else ():
            assert isinstance(node, gql.FieldNode | gql.InlineFragmentNode | gql.FragmentSpreadNode)
            skip, include = (
                gql.get_directive_values(directive, node, self._info.variable_values)
                for directive in (gql.GraphQLSkipDirective, gql.GraphQLIncludeDirective)
            )
            if (skip and skip["if"]) or (include and not include["if"]):
                continue
            if isinstance(node, gql.FieldNode):
                yield node
            elif isinstance(node, gql.InlineFragmentNode):
                yield from self._fields(node.selection_set, spread)
            elif node.name.value not in spread:
                spread.add(node.name.value)
                yield from self._fields(self._info.fragments[node.name.value].selection_set, spread)


def slot(key: str | int) -> str:
    """Return where an object keeps a field, so that no alias can meet its `_uid_`."""
    return f".{key}"


def window(arguments: Mapping[str, Any]) -> slice | None:
    first, offset = arguments.get("first"), arguments.get("offset") or 0
    if offset < 0 or (first or 0) < 0:
        raise InvalidInput("first and offset cannot be negative")
    if first is None:
        return slice(offset, None) if offset else None
    return slice(offset, offset + first)
