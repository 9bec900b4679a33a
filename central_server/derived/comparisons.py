"""The verdicts that take heavy work. The checks load late, since scipy and numba are slow."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version as release
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from xxhash import xxh3_128_hexdigest

from graphium.checks.settings import CheckSettings, ReferenceRoute
from graphium.checks.surveys import Survey
from graphium.checks.verdicts import Verdict
from graphium.errors import Corrupt
from graphium.graph.diff import compare
from graphium.models.base import Model
from graphium.models.diff import DiffSummary
from graphium.models.suspects import MAX_LISTED, NewSuspects
from graphium.models.versions import Part
from graphium.routing.request import Mode
from graphium.server.lineages import lineage_beside
from graphium.server.networks import network
from graphium.server.recipes import Recipe
from graphium.store.mapped import open_mapped, write_mapped
from graphium.store.unpacked import Unpacked


class Comparison(Model):
    changes: DiffSummary | None = None
    verdicts: list[Verdict]
    new_suspects: NewSuspects | None = None


def comparison(old: Part, new: Part, settings: CheckSettings) -> Recipe[Comparison]:
    modes = [] if settings.thresholds.route_longer is None else _modes(settings.routes)
    networks = [network(part, mode) for part in (old, new) for mode in modes]
    return _recipe(partial(_compare, settings, modes, old, new), settings, old, new, *networks)


def worst_loss(old: Part, new: Part) -> Recipe[Comparison]:
    return _recipe(partial(_worst_loss, old, new), None, old, new)


def reference_routes(part: Part, routes: list[ReferenceRoute]) -> Recipe[Comparison]:
    networks = [network(part, mode) for mode in _modes(routes)]
    return _recipe(partial(_find_routes, routes), routes, part, *networks)


def _modes(routes: list[ReferenceRoute]) -> list[Mode]:
    return sorted({route.mode for route in routes})


def _compare(
    settings: CheckSettings, modes: list[Mode], old: Part, new: Part, *paths: Path
) -> Comparison:
    from graphium.checks.judging import judge
    from graphium.graph.suspects import new_suspects

    copies, files = paths[:2], iter(paths[2:])
    networks = [{mode: next(files) for mode in modes} for _ in copies]
    before, after = map(Unpacked, copies)
    diff = compare(before.table, after.table, lineage_beside(old, new, *copies))
    with _surveys(before.path.parent, old, new) as surveys:
        verdicts = list(judge(before, after, diff, settings, surveys, networks))
    found = new_suspects(before.table, after.table, diff.lineage)
    suspects = NewSuspects(total=len(found), listed=found[:MAX_LISTED])
    return Comparison(changes=diff.summary, verdicts=verdicts, new_suspects=suspects)


def _worst_loss(old: Part, new: Part, *copies: Path) -> Comparison:
    from graphium.checks import judging, pair

    before, after = map(Unpacked, copies)
    with _surveys(before.path.parent, old, new) as surveys:
        both = pair.Pair.of(before.table, after.table, lineage_beside(old, new, *copies), surveys)
        return Comparison(verdicts=[judging.worst_loss(both)])


@contextmanager
def _surveys(folder: Path, *parts: Part) -> Iterator[tuple[Survey, Survey]]:
    """Yield what is known of two versions, and keep what is then known among the derived files.

    Another release may count differently, so it starts afresh.
    """
    suffix = f"survey-{release('graphium-server').replace('.', '-')}"
    old, new = (folder / f"{part.digest}.{suffix}" for part in parts)
    surveys = _read_survey(old), _read_survey(new)
    yield surveys
    for survey, path in zip(surveys, (old, new), strict=True):
        write_mapped(survey.to_table(), path)


def _read_survey(path: Path) -> Survey:
    try:
        return Survey.from_table(open_mapped(path))
    except Corrupt:
        return Survey()


def _find_routes(routes: list[ReferenceRoute], copy: Path, *files: Path) -> Comparison:
    from graphium.checks.routes import routes_exist

    networks = dict(zip(_modes(routes), files, strict=True))
    return Comparison(verdicts=list(routes_exist(Unpacked(copy), routes, networks)))


def _recipe(
    judge: partial[Comparison], settings: object, *inputs: Part | Recipe[Any]
) -> Recipe[Comparison]:
    key = xxh3_128_hexdigest(repr((judge.func.__name__, settings)).encode())
    return Recipe(f"verdicts-{key}", inputs, partial(_write, judge), _read)


def _write(judge: Callable[..., Comparison], *paths: Path) -> None:
    paths[-1].write_text(judge(*paths[:-1]).model_dump_json(), encoding="utf-8")


def _read(path: Path) -> Comparison:
    try:
        return Comparison.model_validate_json(path.read_bytes())
    except ValidationError:
        raise Corrupt("a stored comparison is damaged") from None
