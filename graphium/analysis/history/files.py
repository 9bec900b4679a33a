"""Files of events, in CSV or JSON Lines, which may be packed with gzip and may grow."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
from xxhash import xxh3_128

from graphium.analysis.edge_lists import SPELLINGS, Reading, opened, read_edge_list, whole_lines
from graphium.analysis.history.events import partly_text
from graphium.analysis.history.records import Parser, document, events_of, lines_of
from graphium.analysis.history.sheets import called, csv_events, pieces, records_in, with_times
from graphium.analysis.history.source import Source
from graphium.errors import InvalidInput
from graphium.formats.user_tables.csv import read_sheet
from graphium.formats.user_tables.encodings import unless_unicode
from graphium.store.folders import Stamp, stamp

TABLES, LINES = (".csv", ".tsv"), (".jsonl", ".ndjson")
_LINE_BYTES = 64
_GRAPHS = (".parquet", ".geoparquet", ".zip", ".gpkg", ".geojson")
_NO_HISTORY = "it is one graph, with no history: import it as a version, and name that graph"


class EventFile(Source):
    """While a file grows, its last line counts only once it has ended."""

    def __init__(
        self, path: Path, parser: Parser | None, grows: bool, reading: Reading | None = None
    ) -> None:
        super().__init__()
        self._path, self._parser, self._grows = path, parser, grows
        self._reading = reading or Reading()
        self._suffix = Path(path.name.lower().removesuffix(".gz")).suffix
        self._stamp: Stamp | None = None
        self._size, self._lines, self._hash = 0, 0, xxh3_128()
        """Of the lines that have been read."""

    def poll(self) -> None:
        if (found := stamp(self._path)) and found == self._stamp:
            return
        with opened(self._path) as file:
            if self._suffix in _GRAPHS:
                raise InvalidInput(_NO_HISTORY)
            self._take(file)
        self._stamp = found

    def _take(self, file: BinaryIO) -> None:
        if self._suffix == ".json":
            if b'"graphVersionMetadata"' in (data := file.read()):
                raise InvalidInput(_NO_HISTORY)
            self._replace([events_of(document(data).records, self._parser, self.times)])
        elif self._grows and not file.readline(1 << 24).endswith(b"\n") and file.tell() < 1 << 24:
            return
        elif self._suffix not in TABLES and (self._suffix in LINES or self._parser):
            self._take_lines(file)
        elif self._parser:
            self._replace(self._parsed_rows(file))
        else:
            schemas: list[pa.Schema] = []
            self._replace(self._rows(file, set(), schemas))
            if as_text := partly_text(schemas):  # numbers such as 1.50 must then stay as written
                self._replace(self._rows(file, as_text, []))

    def _take_lines(self, file: BinaryIO) -> None:
        """Go on after the lines that have been read, if they are still the same."""
        file.seek(0)
        found = xxh3_128()
        while data := file.read(min(self._size - file.tell(), 1 << 20)):
            found.update(data)
        if found.digest() != self._hash.digest():
            self._size, self._lines, self._hash = file.seek(0), 0, xxh3_128()
            self._replace([])
        size = int(self._piece_rows * _LINE_BYTES) if self._route else -1
        while data := file.read(size) + file.readline():
            if is_unfinished := self._grows and not data.endswith(b"\n"):
                data = data[: data.rfind(b"\n") + 1]
            self._add(events_of(lines_of(data, self._lines + 1), self._parser, self.times))
            self._size, self._lines = self._size + len(data), self._lines + data.count(b"\n")
            self._hash.update(data)
            if is_unfinished:
                return

    def _parsed_rows(self, file: BinaryIO) -> Iterator[pa.Table]:
        """A parser's file may have any columns, so it is not searched for edges."""
        file.seek(0)
        keys, cut = SPELLINGS["time"] + SPELLINGS["src"], partial(whole_lines, grows=self._grows)
        if self._reading.header or self._reading.has_header is not None:
            blocks, _, encoding, _ = read_edge_list(file, self._reading, self._grows)
        else:
            sheet = read_sheet(file, keys, self._reading.encoding, cut=cut)
            blocks, encoding = sheet.blocks, sheet.style.encoding
        self._note(encoding)
        for some in ([block] for block in blocks) if self._route else [blocks]:
            yield events_of(records_in(some), self._parser, self.times)

    def _rows(
        self, file: BinaryIO, as_text: set[str], schemas: list[pa.Schema]
    ) -> Iterator[pa.Table]:
        file.seek(0)
        edge_list = read_edge_list(file, self._reading, self._grows)
        self._note(edge_list.encoding)
        before = 0
        for piece in pieces(edge_list, self._piece_rows):
            table = with_times(piece, edge_list.is_named, bool(self._reading.header))
            events = csv_events(table, before, self.times, as_text)
            before += len(table)
            if len(table) and "time" not in (fields := called(table)):
                how = "rows count as 0, 1, 2…" if "op" in fields else "edges count from the time 0"
                self.remark = f"{self._path.name} has no times, so its {how}"
            schemas.append(events.schema)
            yield events

    def _note(self, encoding: str) -> None:
        if not self._reading.encoding and (taken := unless_unicode(encoding)):
            self.remark = f"{self._path.name} was read as {taken} (see --encoding)"
