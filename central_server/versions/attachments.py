"""Files that travel with a version. They are more parts of the base graph's manifest."""

import asyncio
import re
from collections.abc import Sequence
from pathlib import Path

from central_server.catalog.snapshot import GraphSnapshot
from central_server.catalog.transaction import Transaction
from central_server.jobs.runner import JobRunner, RunningJob
from graphium.errors import Conflict, NotFound, TooLarge
from graphium.models.versions import ATTACHMENTS, MAX_ATTACHMENTS, Content, Part
from graphium.util.atomic import sha256_of

_FORMAT = re.compile(r"(\.(osm|osc|osh|opl|o5m|json))?\.[a-z0-9]{1,10}$")


def require_open(graph: GraphSnapshot, name: str, version: str) -> Content:
    """Return a version's content if its attachments may still change."""
    if graph.name != name:
        raise Conflict(f"{name} is a view, and only its graph {graph.name} has attachments")
    version = graph.resolve(version)
    graph.part(name, version)
    if version in graph.fleet.states:
        raise Conflict(
            f"version {version} of {name} has been published, so its attachments cannot change"
        )
    return graph.contents[name, version]


def require_room(content: Content, names: Sequence[str]) -> None:
    taken = {name.lower(): name for name in content.manifest.attachments}
    for name in names:
        if taken.setdefault(name.lower(), name) != name:  # some file systems would mix them up
            raise Conflict(f"{name} differs only in case from the attachment {taken[name.lower()]}")
    _require_few(len(taken))


def with_attachments(content: Content, parts: dict[str, Part]) -> Content:
    require_room(content, list(parts))
    added = {ATTACHMENTS + name: part for name, part in parts.items()}
    return content.replace(manifest=content.manifest.replace(parts=content.manifest.parts | added))


def attach(tx: Transaction, graph: str, version: str, name: str, part: Part) -> None:
    content = require_open(tx.graph, graph, version)
    if content.manifest.attachments.get(name) != part:
        tx.replace_content(version, with_attachments(content, {name: part}))
        tx.record("attach", version, name)


def detach(tx: Transaction, graph: str, version: str, name: str) -> None:
    content = require_open(tx.graph, graph, version)
    parts = dict(content.manifest.parts)
    if not parts.pop(ATTACHMENTS + name, None):
        raise NotFound(f"version {version} of {graph} has no attachment {name}")
    tx.replace_content(version, content.replace(manifest=content.manifest.replace(parts=parts)))
    tx.record("detach", version, name)


def known_part(graph: GraphSnapshot, sha256: str) -> Part:
    """Only this graph's files are looked at, so that a hash opens no other graph's."""
    for content in graph.contents.values():
        for part in content.manifest.attachments.values():
            if part.sha256 == sha256:
                return part
    raise NotFound(f"no version of {graph.name} has an attachment with this hash")


def as_sources(inputs: Sequence[Path]) -> dict[str, Path]:
    """Give an import's files names that are the same in every version."""
    _require_few(len(inputs))
    files = {}
    for number, path in enumerate(inputs, 1):
        found = _FORMAT.search(path.name.lower())
        suffix = "" if not found else ".osm.pbf" if found[0] == ".pbf" else found[0]
        files[f"source-{number}{suffix}" if len(inputs) > 1 else f"source{suffix}"] = path
    return files


async def store(job_runner: JobRunner, job: RunningJob, path: Path) -> Part:
    sha256 = await asyncio.to_thread(sha256_of, path)
    size = (await asyncio.to_thread(path.stat)).st_size
    await job_runner.store_file(job, sha256, path)
    return Part(size=size, sha256=sha256, digest=f"0-{sha256}")  # scheme 0: the bytes themselves


def _require_few(count: int) -> None:
    if count > MAX_ATTACHMENTS:
        raise TooLarge(f"a version can have at most {MAX_ATTACHMENTS} attachments: pack them")
