"""Standard GraphQL on roads.

graphql-core parses, validates and writes the answer. In between, the engine fetches all that a
root field selects, so the resolvers below the root only pick from what is there.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

import graphql as gql
import numpy as np
import pyarrow as pa

from graphium.analysis.query.engine import Object, expand
from graphium.analysis.query.limits import DEFAULT, Limits, QueryBudget, check_length
from graphium.analysis.query.network import Entity
from graphium.analysis.query.planning import ENTITIES, Info, Planner, slot, window
from graphium.analysis.query.roads import RoadSource
from graphium.errors import GraphiumError, InvalidInput
from graphium.graph.columnar.arrays import Ints
from graphium.graph.schema import ATTRIBUTES, Access, Attribute
from graphium.graph.streets import find_streets, street_index


def _declaration(attribute: Attribute) -> str:
    kind = {pa.bool_(): "Boolean!", pa.large_string(): "String"}.get(attribute.type, "Int!")
    if attribute.codes:
        kind = "[String!]!" if attribute.codes is Access else "String!"
    description = attribute.description and f'"""{attribute.description}"""'
    return f"{description} {attribute.member}: {kind}\n"


_WRITTEN = files(__package__).joinpath("schema.graphql").read_text("utf-8")
_OTHERS = [_declaration(each) for each in ATTRIBUTES if each.name not in ("name", "street_type")]
SCHEMA = gql.build_schema(re.sub("# The other attributes .*", "".join(_OTHERS), _WRITTEN))

_MAX_TOKENS = 10_000
_ROOT_BYTES = 32
_ID = re.compile(r"-?[0-9]{1,19}")


class QueryResult(NamedTuple):
    body: Object
    """Either all the `data`, or `errors` with their positions."""
    refusal: GraphiumError | None = None


class _Refused(BaseException):
    """Ends a whole query. The library would take an `Exception` for the failure of one field."""

    def __init__(self, error: GraphiumError, details: list[gql.GraphQLError]) -> None:
        self.outcome = QueryResult({"errors": [each.formatted for each in details]}, error)


@dataclass(frozen=True)
class _Context:
    roads: RoadSource
    version: str
    budget: QueryBudget


def execute(
    roads: RoadSource,
    version: str,
    query: str,
    variables: dict[str, Any] | None = None,
    operation: str | None = None,
    limits: Limits = DEFAULT,
) -> QueryResult:
    try:
        result = gql.execute_sync(
            SCHEMA,
            _document(query),
            context_value=_Context(roads, version, QueryBudget(limits)),
            variable_values=variables,
            operation_name=operation,
            field_resolver=_resolve,
            middleware=[_guard],
        )
        for error in result.errors or ():
            if error.path and not isinstance(error.original_error, gql.GraphQLError | None):
                raise error.original_error  # a bug, whose text is not for the caller
        return (
            _invalid(result.errors).outcome if result.errors else QueryResult({"data": result.data})
        )
    except _Refused as refused:
        return refused.outcome


@lru_cache(maxsize=64)
def _document(query: str) -> gql.DocumentNode:
    try:
        check_length(len(query))
        document = gql.parse(query, max_tokens=_MAX_TOKENS)
    except GraphiumError as error:
        raise _Refused(error, [gql.GraphQLError(str(error))]) from None
    except gql.GraphQLError as error:
        raise _invalid([error]) from None
    if errors := gql.validate(SCHEMA, document, max_errors=10):
        raise _invalid(errors)
    return document


def _invalid(errors: list[gql.GraphQLError]) -> _Refused:
    where = "".join(
        f"line {at.line}, column {at.column}: " for at in (errors[0].locations or [])[:1]
    )
    return _Refused(InvalidInput(where + errors[0].message), errors)


def _guard(resolve: Callable[..., Any], owner: Any, info: Info, **given: Any) -> Any:
    """Hold every field to the limits. The engine has counted the size of all but introspection."""
    try:
        is_schema = info.parent_type.name.startswith("__") or info.field_name.startswith("__")
        value = resolve(owner, info, **given)
        size = len(str(info.path.key)) + (len(value) if isinstance(value, str) else 8)
        info.context.budget.spend(size if is_schema else 0)
    except GraphiumError as error:
        raise _Refused(error, [gql.GraphQLError(str(error), info.field_nodes)]) from None
    return value


def _resolve(owner: Object, info: Info, **given: Any) -> Any:
    if info.parent_type.name in ENTITIES:
        value = owner.get(slot(info.path.key))
    elif info.parent_type is not SCHEMA.query_type:
        if info.path.key != info.field_name:  # the engine has counted each member once
            info.context.budget.spend(len(f"{info.path.key}{owner[info.field_name]}"))
        return owner[info.field_name]
    elif info.field_name == "version":
        return info.context.version
    else:
        value = _root(info.context, info, given)
    if gql.is_list_type(gql.get_nullable_type(info.return_type)):
        return value or []
    return next(iter(value), None) if isinstance(value, list) else value


def _root(context: _Context, info: Info, given: dict[str, Any]) -> list[Object]:
    roads, budget = context.roads, context.budget
    steps = Planner(info, budget).steps(info.return_type, info.field_nodes, 1)
    if info.field_name == "node":
        roots = list(roads.ends([Entity("node", _id(given["id"]))]))
    else:
        page, positions = window(given) or slice(None), _candidates(context, info.field_name, given)
        if (where := given.get("where")) is not None:
            positions = roads.passing(where, positions, page.stop, budget)
        positions = (np.arange(len(roads.graph.ids)) if positions is None else positions)[page]
        budget.spend(_ROOT_BYTES * len(positions))
        ids = roads.graph.columns(["id"], positions)["id"].to_pylist()
        roots = [Entity("segment", id) for id in ids]
    return expand(roads, roots, steps, budget)


def _candidates(context: _Context, root: str, given: dict[str, Any]) -> Ints | None:
    """Return the positions of the segments that a root names, or None if it means all."""
    graph = context.roads.graph
    if root == "box":
        return graph.within(*(given[side] for side in ("west", "south", "east", "north")))
    if root == "search":
        return graph.find(_searched(context, given["text"], given["streets"]))
    ids = [given["id"]] if root == "segment" else given.get("ids")
    return None if ids is None else graph.find(map(_id, ids))


def _searched(context: _Context, text: str, limit: int) -> list[int]:
    roads, table = context.roads, context.roads.graph.table
    index = roads.streets(context.budget) if roads.streets else street_index(table)
    found = find_streets(table, index, text, limit=limit)
    return [id for street in found for id in street.segment_ids]


def _id(text: str) -> int:
    if not _ID.fullmatch(text) or abs(int(text)) >= 2**63:
        raise InvalidInput(f"an id is a whole number, unlike {text[:30]!r}")
    return int(text)
