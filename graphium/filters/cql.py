"""Parsing the text form of CQL2 in linear time, with exact numbers."""

import re
from contextlib import suppress
from decimal import Decimal
from functools import cache

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from graphium.errors import InvalidInput, TooLarge

MAX_CHARACTERS = 65_536
MAX_NESTING = 32
MAX_CONDITIONS = 200

Node = Tree[Token]

_GRAMMAR = r"""
?any: all (_OR all)*
?all: factor (_AND factor)*
?factor: condition | _NOT factor -> negation | "(" any ")"
condition: value -> flag
    | value COMPARATOR value -> comparison
    | value [negated] _LIKE value -> like
    | value [negated] _BETWEEN value _AND value -> between
    | value [negated] _IN list -> among
    | value _IS [negated] _NULL -> null
negated: _NOT
?value: NUMBER -> number
    | TEXT -> text
    | BOOLEAN -> boolean
    | (NAME | QUOTED_NAME) -> field
    | NAME "(" (argument ("," argument)*)? ")" -> call
?argument: value | list
list: "(" (value ("," value)*)? ")"

COMPARATOR: "<=" | ">=" | "<>" | "!=" | "=" | "<" | ">"
NUMBER: /[-+]?([0-9]{1,40}(\.[0-9]{0,40})?|\.[0-9]{1,40})(e[-+]?[0-9]{1,3})?(?![\w.])/i
TEXT: /'(?:[^']|'')*'/
QUOTED_NAME: /"[^"]+"/
NAME: /[^\W\d][\w.:-]*/
BOOLEAN.2: /(true|false)(?![\w.:-])/i
_OR: "or"i
_AND: "and"i
_NOT: "not"i
_LIKE: "like"i
_BETWEEN: "between"i
_IN: "in"i
_IS: "is"i
_NULL: "null"i
%ignore /[\s\ufeff]+/
"""

_ESCAPE = re.compile(r"\\.")
_CONDITIONS = {"flag", "comparison", "like", "between", "among", "null"}


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="any", parser="lalr", lexer="basic")


def _parse(text: str) -> Node:
    """A backslash escapes a quote, unless the filter is valid with text that ends in one."""
    with suppress(UnexpectedCharacters, UnexpectedToken):
        return _parser().parse(text)
    return _parser().parse(_ESCAPE.sub(lambda pair: "''" if pair[0] == "\\'" else pair[0], text))


def parse_cql(text: str) -> Node:
    """Return the tree of a filter. Its nodes are named after the rules of the grammar."""
    if len(text) > MAX_CHARACTERS:
        raise TooLarge(f"a filter may have {MAX_CHARACTERS:,} characters")
    if not text.strip():
        raise InvalidInput("the filter is empty: write a condition, such as frc <= 4")
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise InvalidInput("the filter is not valid Unicode text")
    try:
        tree = _parse(text)
    except (UnexpectedCharacters, UnexpectedToken) as error:
        raise InvalidInput(_complaint(text, error)) from None
    _check_size(tree)
    return tree


def number_of(node: Node) -> Decimal:
    return Decimal(str(node.children[0]))


def text_of(node: Node) -> str:
    return str(node.children[0])[1:-1].replace("''", "'")


def name_of(node: Node) -> str:
    return str(node.children[0]).strip('"')


def _complaint(text: str, error: UnexpectedCharacters | UnexpectedToken) -> str:
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        return "the filter ends too soon: a value or a closing bracket is missing"
    at = error.pos_in_stream or 0
    rest = text[at : at + 30]
    hint = ""
    if rest[0] in "'‘’“”`":
        hint = ": text stands between two plain single quotes, as in name = 'High Street'"
    elif rest.lower().startswith("null"):
        hint = ": write IS NULL or IS NOT NULL"
    return f"the filter cannot be read at character {at + 1}, {rest!r}{hint}"


def _check_size(tree: Node) -> None:
    level, conditions = [tree], 0
    for _ in range(MAX_NESTING + 2):  # a condition and its values take two levels
        conditions += sum(node.data in _CONDITIONS for node in level)
        level = [child for node in level for child in node.children if isinstance(child, Tree)]
    if level:
        raise TooLarge(f"a filter may be nested {MAX_NESTING} deep")
    if conditions > MAX_CONDITIONS:
        raise TooLarge(f"a filter may have {MAX_CONDITIONS} conditions: list values with IN (...)")
