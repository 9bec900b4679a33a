"""What each version of a chaos run should hold, and which imports the central acknowledged."""

import json
from contextlib import suppress
from functools import partial
from itertools import product

import pyarrow as pa

from graphium.conversion import write_graph
from graphium.errors import Conflict, Corrupt, NotFound, Unavailable, Unreachable
from graphium.formats.graphium_json.writer import document
from graphium.graph.deltas import with_changes
from graphium.models.versions import Metadata
from graphium.store.delta import read_changes
from graphium.store.parts import read_part
from tests.support.chaos.fleet import GRAPH
from tests.support.random_graphs import edited, random_graph, stream_of
from tests.support.servers import eventually

_ACTIVATE_ONE_IN, KEPT = 3, 3


def insisting(ask):
    """Repeat a request that is safe to repeat until it has an answer, and return that."""

    def answered():
        try:
            return [ask()]
        except (Unavailable, Unreachable) as error:
            raise AssertionError(error) from error

    return eventually(answered)[0]


class Journal:
    def __init__(self, fleet, prefix="v"):
        self.expected = {}
        """By version and id, every segment of every import that was tried."""
        self.kept = []
        """The acknowledged imports that have not been deleted."""
        self.rotation = []
        """The imports to activate. The others are cheaper, as no satellite gets them."""
        self.acknowledged = self.deleted = 0
        self.lost = set()
        self.patched = set()
        """The versions that an audit has found stored as patches."""
        self._fleet, self._prefix = fleet, prefix
        self._base = random_graph(400)
        self._tables = {}
        self.ids = self._base["id"].to_pylist()

    def import_version(self):
        """Try to import a new version. Its first segment is named after it.

        So few rows change that most versions are stored as patches, and every few make a new base.
        """
        version = f"{self._prefix}{len(self.expected) + 1}"
        rows = edited(self._base, seed=len(self.expected), share=0.001).to_pylist()
        rows[0]["name"] = version
        table = self._tables[version] = pa.Table.from_pylist(rows, self._base.schema)
        text = b"".join(document(Metadata(), table.to_batches()))
        self.expected[version] = {each["id"]: each for each in json.loads(text)["waysegment"]}
        path = self._fleet.site.folder / "import.parquet"
        write_graph(stream_of(table), path)
        with suppress(Unavailable, Unreachable):
            self._fleet.operator.import_version(path, GRAPH, version)
            if self.acknowledged < 2 or self.acknowledged % _ACTIVATE_ONE_IN == 0:
                self.rotation.append(version)
            self.kept.append(version)
            self.acknowledged += 1

    def delete_oldest(self):
        """Audit a version before it goes, so that every acknowledged import is checked."""
        for version in [each for each in self.kept[:-1] if each not in self.rotation[-KEPT:]]:
            self.audit(version)
            with suppress(Conflict):
                insisting(partial(self._fleet.operator.delete, GRAPH, version))
                self.kept.remove(version)
                self.deleted += 1

    def audit(self, version):
        """The store must have the version, and the central must serve all of it."""
        if not (self._is_stored(version) and self.is_served(self._fleet.operator, version)):
            self.lost.add(version)

    def is_served(self, client, version):
        try:
            segments = insisting(lambda: client.segments(GRAPH, version))
        except NotFound:
            return False
        return segments == list(self.expected[version].values())

    def _is_stored(self, version):
        bases, patches, table = [], [], self._tables[version]
        for path in self._fleet.store.iterdir():
            with suppress(Corrupt):
                patches.append(list(read_changes(path)))
                continue
            with suppress(Corrupt):
                bases.append(list(read_part(path)))
        if any(pa.Table.from_batches(base).equals(table) for base in bases):
            return True
        for base, patch in product(bases, patches):
            if pa.Table.from_batches(with_changes(base, patch)).equals(table):
                self.patched.add(version)
                return True
        return False
