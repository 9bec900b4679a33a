"""What a CQL2 filter means for the segments of a graph."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Context, Decimal
from difflib import get_close_matches
from functools import reduce
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphium.errors import InvalidInput, TooLarge
from graphium.filters.cql import Node, name_of, number_of, parse_cql, text_of
from graphium.graph.columnar.arrays import Mask
from graphium.graph.columnar.batches import end_nodes, tag_values
from graphium.graph.schema import ATTRIBUTES, TEXTS, Access, Attribute, FormOfWay
from graphium.osm.rules.numbers import tag_number

MAX_PATTERN_CHARACTERS = 256

Evaluate = Callable[[pa.RecordBatch], pa.Array]

NUMBER, TEXT, BOOLEAN, MODES = "a number", "text", "TRUE or FALSE", "a list of modes"
# Wide enough for every id and for centimetres. Arrow compares decimals exactly.
_DECIMAL = pa.decimal128(38, 12)
_LARGEST, _DIGITS = Decimal("1e25"), Context(prec=100)


@dataclass(frozen=True)
class _Value:
    """One side of a condition."""

    shown: str
    kind: str
    evaluate: Evaluate
    """Returns an array, or a scalar if the value is a constant."""
    constant: pa.Scalar | None = None
    tag: str | None = None
    """The key, if it is a tag's value. That is text, unless it is compared with a number."""


def compile_filter(text: str) -> Callable[[pa.RecordBatch], Mask]:
    """Return the function that tells which segments pass, or raise `InvalidInput`."""
    condition = _condition(parse_cql(text))

    def passes(batch: pa.RecordBatch) -> Mask:
        verdicts = pc.fill_null(condition(batch), False)
        if isinstance(verdicts, pa.Scalar):
            return np.full(len(batch), verdicts.as_py())
        return np.asarray(verdicts.to_numpy(zero_copy_only=False))

    return passes


_COMPARATORS = {
    "=": pc.equal,
    "<>": pc.not_equal,
    "!=": pc.not_equal,
    "<": pc.less,
    "<=": pc.less_equal,
    ">": pc.greater,
    ">=": pc.greater_equal,
}


def _condition(node: Node) -> Evaluate:
    """Return a test that gives true, false or, where a value is missing, null."""
    parts: list[Any] = node.children
    match node.data:
        case "any" | "all":
            join = pc.or_kleene if node.data == "any" else pc.and_kleene
            tests = [_condition(part) for part in parts]
            return lambda batch: reduce(join, (test(batch) for test in tests))
        case "negation":
            return _then(_condition(parts[0]), pc.invert)
        case "flag":
            return _expect(_value(parts[0]), BOOLEAN).evaluate
        case "comparison":
            return _comparison(_value(parts[0]), parts[1], _value(parts[2]))
    subject, negated, *others = parts
    test = _PREDICATES[node.data](_value(subject), *others)
    return _then(test, pc.invert) if negated else test


def _then(evaluate: Evaluate, kernel: Callable[[pa.Array], pa.Array]) -> Evaluate:
    return lambda batch: kernel(evaluate(batch))


def _per_text(text: _Value, kernel: Callable[[pa.Array], pa.Array]) -> Evaluate:
    """Run a costly kernel once for each distinct text."""

    def evaluate(batch: pa.RecordBatch) -> pa.Array:
        encoded = text.evaluate(batch).dictionary_encode()
        return kernel(encoded.dictionary).take(encoded.indices)

    return evaluate if text.constant is None else _then(text.evaluate, kernel)


def _comparison(left: _Value, comparator: str, right: _Value) -> Evaluate:
    left, right = _compared_with(left, right), _compared_with(right, left)
    _check_comparable(left, right)
    return lambda batch: _COMPARATORS[comparator](left.evaluate(batch), right.evaluate(batch))


def _between(subject: _Value, low: Node, high: Node) -> Evaluate:
    above, below = _comparison(subject, ">=", _value(low)), _comparison(subject, "<=", _value(high))
    return lambda batch: pc.and_kleene(above(batch), below(batch))


def _among(subject: _Value, listed: Node) -> Evaluate:
    values = [_value(child) for child in listed.children]  # type: ignore[arg-type]
    if not values:
        raise InvalidInput(f"the list after {subject.shown} IN is empty")
    subject = _compared_with(subject, values[0])
    for value in values:
        _check_comparable(subject, value)
    choices = pa.array([_constant(value) for value in values])
    return _then(
        subject.evaluate,
        lambda found: pc.if_else(pc.is_valid(found), pc.is_in(found, choices), None),
    )


def _like(subject: _Value, node: Node) -> Evaluate:
    pattern = _constant(_expect(_value(node), TEXT)).as_py()
    if len(pattern) > MAX_PATTERN_CHARACTERS:
        raise TooLarge(f"a pattern after LIKE may have {MAX_PATTERN_CHARACTERS} characters")
    if pattern.replace("\\\\", "").endswith("\\"):
        raise InvalidInput("a pattern after LIKE ends in a lone backslash: write it twice")
    return _per_text(_expect(subject, TEXT), lambda found: pc.match_like(found, pattern))


_PREDICATES: dict[str, Callable[..., Evaluate]] = {
    "between": _between,
    "among": _among,
    "like": _like,
    "null": lambda subject: _then(subject.evaluate, pc.is_null),
}


def _expect(value: _Value, kind: str) -> _Value:
    if value.kind != kind:
        raise InvalidInput(f"the filter needs {kind} where it has {value.shown}, {value.kind}")
    return value


def _constant(value: _Value) -> pa.Scalar:
    if value.constant is None:
        raise InvalidInput(f"the filter needs a fixed value where it has {value.shown}")
    return value.constant


def _compared_with(value: _Value, other: _Value) -> _Value:
    if (key := value.tag) is None or other.kind != NUMBER:
        return value

    def numbers(texts: pa.Array) -> pa.Array:
        return pa.array([_decimal(tag_number(key, text)) for text in texts.to_pylist()], _DECIMAL)

    return _Value(value.shown, NUMBER, _per_text(value, numbers))


def _decimal(number: float | None) -> Decimal | None:
    """No limit is more than any number that a filter can hold."""
    return None if number is None else min(Decimal(f"{number:.6f}"), _LARGEST)


def _check_comparable(left: _Value, right: _Value) -> None:
    for one, other in ((left, right), (right, left)):
        if one.kind == MODES:
            raise InvalidInput(
                f"{one.shown} is {MODES}: test it as in A_CONTAINS({one.shown}, ('BIKE'))"
            )
        if one.shown == "formOfWay" and other.kind == TEXT and other.constant is not None:
            _known(other.constant.as_py(), list(FormOfWay.__members__), "form of way")
    if left.kind != right.kind:
        hint = ": put text in single quotes" if left.kind == TEXT else ""
        raise InvalidInput(
            f"the filter compares {left.shown}, which is {left.kind}, "
            f"with {right.shown}, which is {right.kind}{hint}"
        )


def _known(name: str, names: list[str], what: str, advice: str = "") -> str:
    if name in names:
        return name
    by_lower = {known.lower(): known for known in names}
    close = get_close_matches(name[:100].lower(), by_lower, n=1, cutoff=0.75)
    remedy = f"did you mean {by_lower[close[0]]}?" if close else f"use one of {', '.join(names)}"
    raise InvalidInput(f"the filter has the unknown {what} {name[:100]!r}: {remedy}{advice}")


def _value(node: Node) -> _Value:
    shown = str(node.children[0])[:100] if node.children else ""
    match node.data:
        case "number":
            number = number_of(node)
            if abs(number) >= _LARGEST or _DIGITS.remainder(number, Decimal("1e-12")):
                raise InvalidInput(f"{shown} has more than 25 digits, or 12 decimal places")
            return _fixed(shown, NUMBER, pa.scalar(_DIGITS.normalize(number), _DECIMAL))
        case "text":
            return _fixed(shown, TEXT, pa.scalar(text_of(node), pa.large_string()))
        case "boolean":
            return _fixed(shown, BOOLEAN, pa.scalar(shown.lower() == "true"))
        case "field":
            return _field(name_of(node))
        case "call":
            return _call(shown.upper(), node.children[1:])
    raise InvalidInput("the filter has a list where it needs a single value")


def _fixed(shown: str, kind: str, constant: pa.Scalar) -> _Value:
    return _Value(shown, kind, lambda batch: constant, constant)


_TEXT_FUNCTIONS: dict[str, Callable[[pa.Array], pa.Array]] = {
    "CASEI": pc.utf8_lower,
    "ACCENTI": lambda text: pc.replace_substring_regex(
        pc.utf8_normalize(text, "NFD"), r"\p{Mn}", ""
    ),
}
_MODE_FUNCTIONS: dict[str, Callable[[pa.Array, pa.Array], pa.Array]] = {
    "A_CONTAINS": lambda these, those: pc.equal(pc.bit_wise_and(these, those), those),
    "A_CONTAINEDBY": lambda these, those: pc.equal(pc.bit_wise_and(these, those), these),
    "A_OVERLAPS": lambda these, those: pc.not_equal(pc.bit_wise_and(these, those), 0),
    "A_EQUALS": pc.equal,
}


def _call(name: str, arguments: list[Any]) -> _Value:
    _known(name, [*_TEXT_FUNCTIONS, *_MODE_FUNCTIONS], "function")
    if name in _MODE_FUNCTIONS:
        if len(arguments) != 2:
            raise InvalidInput(f"{name} takes two lists, as in {name}(accessTow, ('BIKE'))")
        these, those = map(_modes, arguments)
        test = _MODE_FUNCTIONS[name]
        return _Value(f"{name}(...)", BOOLEAN, lambda batch: test(these(batch), those(batch)))
    if len(arguments) != 1:
        raise InvalidInput(f"{name} takes one text, as in {name}(name)")
    if name in (str(call.children[0]).upper() for call in arguments[0].find_data("call")):
        raise InvalidInput(f"the filter has {name} within {name}, where once is enough")
    text, kernel = _expect(_value(arguments[0]), TEXT), _TEXT_FUNCTIONS[name]
    if text.constant is not None:
        return _fixed(f"{name}({text.shown})", TEXT, kernel(text.constant))
    return _Value(f"{name}({text.shown})", TEXT, _per_text(text, kernel))


def _modes(node: Any) -> Evaluate:
    if node.data == "field":
        return _expect(_value(node), MODES).evaluate
    listed = node.children if node.data == "list" else [node]
    names = {_constant(_expect(_value(child), TEXT)).as_py() for child in listed}
    bits = sum(Access[_known(name, list(Access.__members__), "mode")] for name in names)
    return lambda batch: pa.scalar(bits, pa.int32())


def _field(name: str) -> _Value:
    if name.startswith("tags.") and name != "tags.":
        key = name.removeprefix("tags.")
        return _Value(name, TEXT, lambda batch: tag_values(batch, key), tag=key)
    advice = " (a tag is written tags.KEY, and text stands in single quotes)"
    return _Value(name, *_FIELDS[_known(name, list(_FIELDS), "field", advice)])


def _number(evaluate: Evaluate) -> tuple[str, Evaluate]:
    return NUMBER, lambda batch: evaluate(batch).cast(_DECIMAL)


def _metres(batch: pa.RecordBatch) -> pa.Array:
    return batch.column("length_cm").cast(pa.decimal128(38, 0)).view(pa.decimal128(38, 2))


def _attribute(attribute: Attribute) -> tuple[str, Evaluate]:
    column = itemgetter(attribute.name)
    if attribute.codes is Access:
        return MODES, column
    if attribute.codes:
        codes = pa.array(list(attribute.codes), attribute.type)
        names = pa.array([code.name for code in attribute.codes], pa.large_string())
        return TEXT, _then(column, lambda found: names.take(pc.index_in(found, codes)))
    if pa.types.is_integer(attribute.type):
        return _number(column)
    return TEXT if attribute in TEXTS else BOOLEAN, column


_FIELDS: dict[str, tuple[str, Evaluate]] = {
    "id": _number(itemgetter("id")),
    "wayId": _number(itemgetter("way_id")),
    "startNodeId": _number(lambda batch: pa.array(end_nodes(batch)[0])),
    "endNodeId": _number(lambda batch: pa.array(end_nodes(batch)[1])),
    "length": _number(_metres),
    **{attribute.member: _attribute(attribute) for attribute in ATTRIBUTES},
}
