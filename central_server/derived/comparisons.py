"""The verdicts that take heavy work. The checks load late, since scipy and numba are slow."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from xxhash import xxh3_128_hexdigest

from graphium.checks.settings import CheckSettings, ReferenceRoute
from graphium.checks.verdicts import Verdict
from graphium.errors import Corrupt
from graphium.graph.diff import compare
from graphium.models.base import Model
from graphium.models.diff import DiffSummary
from graphium.models.versions import Part
from graphium.server.lineages import lineage
from graphium.server.recipes import Recipe
from graphium.store.mapped import open_mapped
from graphium.store.unpacked import Unpacked


class Comparison(Model):
    changes: DiffSummary | None = None
    verdicts: list[Verdict]


def comparison(old: Part, new: Part, settings: CheckSettings) -> Recipe[Comparison]:
    return _recipe(_compare, settings, old, new, lineage(old, new))


def worst_loss(old: Part, new: Part) -> Recipe[Comparison]:
    return _recipe(_worst_loss, None, old, new, lineage(old, new))


def reference_routes(part: Part, routes: list[ReferenceRoute]) -> Recipe[Comparison]:
    return _recipe(_find_routes, routes, part)


def _compare(settings: CheckSettings, old: Path, new: Path, traced: Path) -> Comparison:
    from graphium.checks.judging import judge

    before, after = Unpacked(old), Unpacked(new)
    diff = compare(before.table, after.table, open_mapped(traced))
    return Comparison(changes=diff.summary, verdicts=list(judge(before, after, diff, settings)))


def _worst_loss(settings: None, old: Path, new: Path, traced: Path) -> Comparison:
    from graphium.checks import judging, pair

    both = pair.Pair.of(Unpacked(old).table, Unpacked(new).table, open_mapped(traced))
    return Comparison(verdicts=[judging.worst_loss(both)])


def _find_routes(routes: list[ReferenceRoute], copy: Path) -> Comparison:
    from graphium.checks.routes import routes_exist

    return Comparison(verdicts=list(routes_exist(Unpacked(copy), routes)))


def _recipe(
    judge: Callable[..., Comparison], settings: object, *inputs: Part | Recipe[Any]
) -> Recipe[Comparison]:
    key = xxh3_128_hexdigest(repr((judge.__name__, settings)).encode())
    return Recipe(f"verdicts-{key}", inputs, partial(_write, partial(judge, settings)), _read)


def _write(judge: Callable[..., Comparison], *paths: Path) -> None:
    paths[-1].write_text(judge(*paths[:-1]).model_dump_json(), encoding="utf-8")


def _read(path: Path) -> Comparison:
    try:
        return Comparison.model_validate_json(path.read_bytes())
    except ValidationError:
        raise Corrupt("a stored comparison is damaged") from None
