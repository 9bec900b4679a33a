"""The lineages from the versions that records were written for."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa

from central_server.catalog.snapshot import GraphSnapshot
from central_server.derived.copies import Copies
from central_server.derived.reverse_patches import Tracing, trace_all
from graphium.errors import Corrupt
from graphium.models.versions import Part
from graphium.server.budget import Priority
from graphium.server.derived import LARGE_PART, DerivedFiles
from graphium.server.lineages import lineage
from graphium.server.worker import Worker


@dataclass(frozen=True)
class OriginLineages:
    derived: DerivedFiles
    copies: Copies
    worker: Worker

    async def get(
        self, graph: GraphSnapshot, origins: Mapping[int, Part], new: Part, priority: Priority
    ) -> dict[int, pa.Table | None]:
        """Return each origin's abridged lineage to `new`, or None if it is the same graph."""
        others = {number: part for number, part in origins.items() if part.digest != new.digest}
        if others:
            prepare = partial(self._prepare, graph, others.values(), new, priority)
            await self.worker.single_flight(("lineages", new.digest, priority), prepare)
        found = {n: await self.derived.get(lineage(p, new), priority) for n, p in others.items()}
        return {number: found.get(number) for number in origins}

    async def _prepare(
        self, graph: GraphSnapshot, origins: Iterable[Part], new: Part, priority: Priority
    ) -> None:
        """Make the missing lineages, in one process for all that start from the same copy."""
        stored = [graph.part(graph.name, name) for name in graph.retained]
        by_start = await asyncio.to_thread(_missing, self.derived.folder, origins, new, stored)
        for start, tracings in by_start.items():
            with suppress(Corrupt):  # the origin's own files may be intact
                copies = [await self.copies.get(part, priority) for part in (start, new)]
                work = partial(trace_all, tracings, *(each.unpacked.path for each in copies))
                await self.derived.budget.run(priority, new.total_size > LARGE_PART, work)


def _missing(
    folder: Path, origins: Iterable[Part], new: Part, stored: Iterable[Part]
) -> dict[Part, list[Tracing]]:
    by_start, parts = defaultdict(list), {part.digest: part for part in stored}
    by_suffix = {path.suffix[1:]: path for path in folder.glob("*") if path.stem in parts}
    for origin in {each.digest: each for each in origins}.values():
        if not (target := folder / lineage(origin, new).file_name).exists():
            suffix = f"reverse-patch-{origin.digest}"
            found = by_suffix.get(suffix)
            tracing = Tracing(found, target, folder / f"{new.digest}.{suffix}")
            by_start[parts[found.stem] if found else origin].append(tracing)
    return by_start
