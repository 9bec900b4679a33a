"""Files of events, in CSV or JSON Lines, which may be packed with gzip and may grow."""

import io
from pathlib import Path
from typing import BinaryIO

from xxhash import xxh3_128_digest

from graphium.analysis.edge_lists import SPELLINGS, Reading, opened, read_edge_list
from graphium.analysis.history.records import Parser, document, events_of, lines_of
from graphium.analysis.history.sheets import called, csv_events, pieces, records_in
from graphium.analysis.history.source import Source
from graphium.errors import InvalidInput
from graphium.formats.user_tables.csv import read_sheet
from graphium.formats.user_tables.encodings import unless_unicode
from graphium.store.folders import Stamp, stamp

TABLES, LINES = (".csv", ".tsv"), (".jsonl", ".ndjson")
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
        self._read = 0, b""
        """How many bytes of lines have been read, and their hash."""

    def poll(self) -> None:
        if (found := stamp(self._path)) and found == self._stamp:
            return
        with opened(self._path) as file:
            if self._suffix in _GRAPHS:
                raise InvalidInput(_NO_HISTORY)
            self._take(file.read())
        self._stamp = found

    def _take(self, data: bytes) -> None:
        if self._suffix == ".json":
            if b'"graphVersionMetadata"' in data:
                raise InvalidInput(_NO_HISTORY)
            self.events = events_of(document(data).records, self._parser, self.times)
            return
        if self._grows and not (data := data[: data.rfind(b"\n") + 1]):
            return
        if self._suffix in TABLES or not (self._suffix in LINES or self._parser):
            self._take_table(io.BytesIO(data))
            return
        size, digest = self._read
        if xxh3_128_digest(data[:size]) == digest:
            lines = lines_of(data[size:], data.count(b"\n", 0, size) + 1)
            self._add(events_of(lines, self._parser, self.times))
        else:
            self.events = events_of(lines_of(data), self._parser, self.times)
        self._read = len(data), xxh3_128_digest(data)

    def _take_table(self, file: BinaryIO) -> None:
        header, encoding = self._reading
        if self._parser and not header:
            sheet = read_sheet(file, (*SPELLINGS["time"], *SPELLINGS["src"]), encoding)
            blocks, found = sheet.blocks, sheet.style.encoding
        else:
            edge_list = read_edge_list(file, self._reading)
            blocks, found = edge_list.blocks, edge_list.encoding
        if not encoding and (taken := unless_unicode(found)):
            self.remark = f"{self._path.name} was read as {taken} (see --encoding)"
        if self._parser:
            self.events = events_of(records_in(blocks), self._parser, self.times)
            return
        (table,) = pieces(edge_list)
        self.events = csv_events(table, edge_list.is_named, self.times)
        if "time" not in called(table) and "column3" not in table.column_names:
            self.remark = f"{self._path.name} has no times, so its edges count from the time 0"
