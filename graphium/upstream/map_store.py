"""The map store: `update`'s own tables of a source's objects, and a note of its last import.

Tables are named by what they were made from, the converter's code included. Any that are missing
or damaged are made again, so a run may be killed anywhere.
"""

import logging
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path

import pyarrow as pa

from graphium.errors import Corrupt
from graphium.models.base import Model
from graphium.osm.input.extract import KINDS
from graphium.osm.input.truncation import unused_node_percent
from graphium.store.mapped import open_mapped, write_mapped
from graphium.upstream.change_log import ChangeLog
from graphium.upstream.files import LocalFile, folder_name
from graphium.upstream.maps import StoredMap
from graphium.upstream.reading import write_tables
from graphium.upstream.tables import OsmTables, last_of_each
from graphium.util.progress import Progress
from graphium.util.sources import PACKAGE, source_digest

_log = logging.getLogger(__name__)

_NOTE, _NOTE_KEY = "imported.arrow", b"graphium.imported"


@dataclass(frozen=True)
class Imported:
    """A map, and what its conversion gave."""

    map: StoredMap
    options: str
    digest: str
    findings: pa.Table


class _Note(Model):
    rules: str
    options: str
    digest: str
    tables: list[str]


class MapStore:
    """Only one process may use a folder at a time."""

    def __init__(self, folder: Path, progress: Progress) -> None:
        self.folder, self._progress = folder, progress
        self._open: dict[str, OsmTables] = {}
        self._in_use: dict[str, str] = {}
        """The names of the latest tables of a file, of changes and of edits."""

    def upstream(self, file: LocalFile, log: ChangeLog | None = None) -> StoredMap:
        """Return a file with the changes of a log."""
        key = folder_name(rules(), file.identity)
        tables = self._get(f"file-{key}", lambda folder: self._write_file(file.path, folder))
        if not (log and log.size):
            self._in_use.pop("changes", None)
            return StoredMap((tables,))
        name = _name_of_changes(key, log)
        return StoredMap((tables, self._get(name, lambda to: self._write_changes(key, log, to))))

    def unused_node_percent(self, file: LocalFile) -> float:
        """Return the sign of a cut in the PBF file that was last asked for, found only once."""
        path = self.folder / self._in_use["file"] / "unused-nodes.arrow"
        try:
            return float(open_mapped(path)["percent"][0].as_py())
        except Corrupt:
            percent = float(unused_node_percent(file.path))
            write_mapped(pa.table({"percent": [percent]}), path)
            return percent

    def with_edits(self, upstream: StoredMap, tables: Iterable[pa.Table]) -> StoredMap:
        name = f"edits-{secrets.token_hex(8)}"
        return upstream.under(self._get(name, lambda folder: _write(tables, folder)))

    def imported(self, options: str) -> Imported | None:
        """Return the last import, if it is whole and was made by these rules and options."""
        try:
            note, findings = self._note()
            if (note.rules, note.options) == (rules(), options):
                stack = tuple(map(self._opened, note.tables))
                return Imported(StoredMap(stack), options, note.digest, findings)
        except Corrupt as error:
            if (self.folder / _NOTE).exists():
                _log.warning("The map store is damaged, so all is converted again: %s", error)
        return None

    def record(self, imported: Imported) -> None:
        names = {id(tables): name for name, tables in self._open.items()}
        tables = [names[id(each)] for each in imported.map.stack]
        note = _Note(rules=rules(), options=imported.options, digest=imported.digest, tables=tables)
        findings = imported.findings.replace_schema_metadata({_NOTE_KEY: note.to_json()})
        write_mapped(findings, self.folder / _NOTE)
        self._tidy()

    def _note(self) -> tuple[_Note, pa.Table]:
        findings = open_mapped(self.folder / _NOTE)
        try:
            note = _Note.model_validate_json(findings.schema.metadata[_NOTE_KEY])
        except ValueError:
            raise Corrupt("another release has written the map store") from None
        return note, findings.replace_schema_metadata()

    def _get(self, name: str, write: Callable[[Path], OsmTables]) -> OsmTables:
        self._in_use[name.partition("-")[0]] = name
        try:
            return self._opened(name)
        except Corrupt as error:
            if (self.folder / name).exists():
                _log.warning("A part of the map store is damaged, and is made again: %s", error)
        self.folder.mkdir(exist_ok=True)
        shutil.rmtree(self.folder / name, ignore_errors=True)
        self._open[name] = write(self.folder / name)
        self._tidy()
        return self._open[name]

    def _opened(self, name: str) -> OsmTables:
        if name not in self._open:
            self._open[name] = OsmTables.open(self.folder / name)
        return self._open[name]

    def _write_file(self, path: Path, folder: Path) -> OsmTables:
        self._tidy()  # these tables are large, so make room first
        return write_tables(path, folder, self._progress)

    def _write_changes(self, key: str, log: ChangeLog, folder: Path) -> OsmTables:
        """Read only the end of the log, if there are tables of its start."""
        start, earlier = 0, []
        sizes = (int(each.name.split("-")[2]) for each in self.folder.glob(f"changes-{key}-*"))
        for size in sorted((size for size in sizes if size < log.size), reverse=True):
            with suppress(Corrupt):
                start, earlier = (
                    size,
                    [self._opened(_name_of_changes(key, replace(log, size=size)))],
                )
                break
        with tempfile.TemporaryFile() as scratch:
            rest = log.read(start, scratch)
        tables = ([*(each.table(kind) for each in earlier), rest.table(kind)] for kind in KINDS)
        return _write(map(last_of_each, tables), folder)

    def _tidy(self) -> None:
        """Delete all but the tables in use and those of the last import."""
        kept = {_NOTE, *self._in_use.values()}
        with suppress(Corrupt):
            note = self._note()[0]
            kept.update(note.tables if note.rules == rules() else [])
        for each in self.folder.iterdir():
            if each.name not in kept:
                self._open.pop(each.name, None)
                shutil.rmtree(each) if each.is_dir() else each.unlink()


@cache
def rules() -> str:
    """Tell apart all code that could store or convert a map differently."""
    files = [*(PACKAGE / "osm").rglob("*.py"), *(PACKAGE / "upstream").glob("*.py")]
    return f"{version('graphium-server')} {source_digest(files)}"


def _name_of_changes(key: str, log: ChangeLog) -> str:
    return f"changes-{key}-{log.size}-{log.checksum()}"


def _write(tables: Iterable[pa.Table], folder: Path) -> OsmTables:
    return OsmTables.write((table.to_batches() for table in tables), folder)
