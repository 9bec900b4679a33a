"""DGraph's language of 2016, which looks like GraphQL but has dots in names and bare ids.

query     = ["query"] "{" root+ "}"
root      = name "(" ("_xid_" | "_uid_") ":" name ")" [selection]
selection = "{" (name ["(" (("first" | "offset") ":" number)+ ")"] [selection])* "}"
"""

import re
from functools import lru_cache
from itertools import islice
from typing import NoReturn

from graphium.analysis.query.engine import Object, PostingSource, Step, expand
from graphium.analysis.query.limits import DEFAULT, Limits, QueryBudget, check_length, check_steps
from graphium.errors import InvalidInput

_TOKEN = re.compile(r'[^\s,{}():<>"#]+|<[^<>\n]+>(?:\.[\w-]+)?|"[^"\n]+"|#.*|[^\s,]')
_HEAD = re.compile(r"(\s*\{\s*\w+\s*\(\s*_[xu]id_\s*:\s*)([\w./-]+)(?=\s*\))")
_END = ""
_MARKS = frozenset([*'{}():<>"', _END])
_LETTER_SPACED = "_ x i d _"


Root = tuple[str, str, str, list[Step]]
"""Its key in the answer, the kind of its id, that id, and its selection."""


def ask(source: PostingSource, query: str, limits: Limits = DEFAULT) -> Object:
    """Answer a query. An entity that does not exist gives an empty list."""
    budget, answer = QueryBudget(limits), {}
    for key, argument, name, steps in parse(query, limits):
        uid = source.find(argument, name, budget)
        answer[key] = [] if uid is None else expand(source, [uid], steps, budget)
    return answer


def parse(query: str, limits: Limits) -> list[Root]:
    check_length(len(query))
    if _LETTER_SPACED in query:  # as copied from DGraph's slides, with a name on each line
        query = query.replace(" ", "")
    if not (head := _HEAD.match(query)):
        return _roots(query, limits.depth)
    # Queries that differ only in their id are parsed once. Errors keep their positions.
    shape = f"{head[1]}{'x' * len(head[2])}{query[head.end() :]}"
    (key, argument, _, steps), *others = _roots(shape, limits.depth)
    return [(key, argument, head[2], steps), *others]


@lru_cache(maxsize=256)
def _roots(query: str, depth: int) -> list[Root]:
    return _Parser(query, Limits(depth=depth)).roots()


class _Parser:
    def __init__(self, text: str, limits: Limits) -> None:
        self._text, self._limits = text, limits
        tokens = _TOKEN.findall(text)
        self._tokens = [token for token in tokens if token[0] != "#"] if "#" in text else tokens
        self._tokens.append(_END)
        self._at = self._steps = 0

    def roots(self) -> list[Root]:
        self._skip("query")
        self._expect("{")
        roots: dict[str, Root] = {}
        while not (roots and self._skip("}")):
            if self._tokens[self._at] in roots:
                self._fail("a name that no other root has")
            key = self._name("'}' or another root" if roots else "a root such as me(_xid_: ID)")
            self._expect("(")
            argument = self._expect("_xid_", "_uid_")
            self._expect(":")
            name = self._name("an id")
            self._expect(")")
            roots[key] = key, argument, name, self._selection(1)
        self._expect(_END)
        check_steps(self._steps + len(roots))
        return list(roots.values())

    def _selection(self, depth: int) -> list[Step]:
        if not self._skip("{"):
            return []
        self._limits.check_depth(depth)
        steps: dict[str, Step] = {}
        tokens = self._tokens
        while tokens[start := self._at] != "}":
            name = self._name("a predicate or '}'")
            window = self._window() if tokens[self._at] == "(" else None
            children = self._selection(depth + 1) if tokens[self._at] == "{" else []
            step = Step(name, name, children, window)
            if steps.setdefault(name, step) != step:
                self._at = start
                self._fail("each predicate once in a selection")
        self._at += 1
        self._steps += len(steps)
        steps.pop("_uid_", None)  # every object has it
        return list(steps.values())

    def _window(self) -> slice:
        self._expect("(")
        given: dict[str, int] = {}
        while not (given and self._skip(")")):
            argument = self._expect("first", "offset")
            self._expect(":")
            if not re.fullmatch(r"[0-9]{1,9}", self._tokens[self._at]):
                self._fail("a whole number")
            given[argument] = int(self._name("a whole number"))
        offset = given.get("offset", 0)
        return slice(offset, offset + given["first"] if "first" in given else None)

    def _name(self, what: str) -> str:
        token: str = self._tokens[self._at]
        if token in _MARKS:
            self._fail(what)
        self._at += 1
        if token[0] == "<":
            return token[1:].replace(">", "")
        return token[1:-1] if token[0] == '"' else token

    def _skip(self, token: str) -> bool:
        found: bool = self._tokens[self._at] == token
        self._at += found
        return found

    def _expect(self, *choices: str) -> str:
        token: str = self._tokens[self._at]
        if token not in choices:
            self._fail(" or ".join(map(_shown, choices)))
        self._at += 1
        return token

    def _fail(self, expected: str) -> NoReturn:
        text = self._text
        starts = (token.start() for token in _TOKEN.finditer(text) if token[0][0] != "#")
        at = next(islice(starts, self._at, None), len(text))
        line, column = text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)
        hint = ". Write a name with a prefix in full, as in <http://example.org/name>"
        raise InvalidInput(
            f"syntax error at line {line}, column {column}: "
            f"expected {expected}, but found {_shown(self._tokens[self._at])}"
            + hint
            * (self._tokens[self._at] == ":")
        )


def _shown(token: str) -> str:
    return repr(token[:50]) if token else "the end"
