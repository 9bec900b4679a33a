"""The tracks and routes of a GPX file, read as they stream by."""

from collections.abc import Iterator
from datetime import UTC
from pathlib import Path
from xml.parsers import expat

import numpy as np
import pyarrow as pa

from graphium.errors import InvalidInput
from graphium.formats.user_tables.places import degrees
from graphium.graph.columnar.strings import TEXT
from graphium.matching.files.fixes import FixBlock, Reading, TraceName
from graphium.matching.files.times import TimeColumn

_BYTES = 2**21
_MAX_TEXT = 200


def read_gpx(path: Path, reading: Reading) -> Iterator[FixBlock]:
    """Each segment of a track is a trace, and so is each route. Times without an offset are UTC."""
    points, clock = _Points(path), TimeColumn(reading.time_unit, reading.zone or UTC)
    size = max(path.stat().st_size, 1)
    try:
        with path.open("rb") as file:
            data = file.read(_BYTES).lstrip(b" \t\r\n")
            while data:
                following = file.read(_BYTES)
                points.parser.Parse(data, not following)
                if points.rows:
                    yield points.taken(clock, file.tell() / size)
                data = following
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise InvalidInput(f"cannot read {path.name}: it is not valid XML ({error})") from None
    except InvalidInput as error:
        raise InvalidInput(f"cannot read {path.name}: {error}") from None
    if not points.has_any:
        raise InvalidInput(f"cannot read {path.name}: it has no points in a track or route")


class _Points:
    """The standard library's parser builds no tree here, and it knows each element's line."""

    def __init__(self, path: Path) -> None:
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._start, self._end
        self.parser.CharacterDataHandler = self._more_text
        self.parser.EntityDeclHandler = self._refuse_entity
        self.rows: list[tuple[int, TraceName, str | None, str | None, str | None]] = []
        self.has_any = False
        self._path, self._title, self._text, self._traces = path, "", "", 0
        self._open: list[str] = []
        self._name = TraceName(path.name)
        self._point: dict[str, str] = {}
        self._line = 0

    def taken(self, clock: TimeColumn, share_read: float) -> FixBlock:
        (lines, names, *texts), self.rows = zip(*self.rows, strict=True), []
        origin = {"lines": np.array([range(len(lines)), lines], np.int64).tobytes()}
        columns = [pa.array(each, TEXT) for each in texts]
        table = pa.table(columns, ["lon", "lat", "time"], metadata=origin)
        numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
        lons, lats = degrees(table, "lon", 180), degrees(table, "lat", 90)
        times, latest = clock.read(table, "time", lons, lats)
        unknown = np.full(len(table), np.nan)
        traces = np.array([numbers[name] for name in names])
        return FixBlock(
            list(numbers), traces, lons, lats, times, latest, unknown, unknown, share_read
        )

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag, self._text = tag.rpartition(":")[2], ""
        if not self._open and tag != "gpx":
            raise InvalidInput(f"it is XML with the root {tag[:40]!r}: save it as GPX")
        self._open.append(tag)
        if tag in ("trkpt", "rtept"):
            self._point, self._line = attributes, self.parser.CurrentLineNumber
        elif tag in ("trk", "rte", "trkseg"):
            self._title = self._title if tag == "trkseg" else ""
            self._traces += 1
            self._rename()

    def _end(self, _: str) -> None:
        tag = self._open.pop()
        if tag in ("trkpt", "rtept"):
            get, self.has_any = self._point.get, True
            self.rows.append((self._line, self._name, get("lon"), get("lat"), get("time")))
        elif tag == "time" and self._open[-1] in ("trkpt", "rtept"):
            self._point["time"] = self._text.strip()
        elif tag == "name" and self._open[-1] in ("trk", "rte"):
            self._title = " ".join(self._text.split())
            self._rename()

    def _rename(self) -> None:
        text = f"{self._path.name}: {self._title}" if self._title else self._path.name
        self._name = TraceName(text, f"{self._path} {self._traces}")

    def _more_text(self, text: str) -> None:
        self._text = (self._text + text).lstrip()[:_MAX_TEXT]

    def _refuse_entity(self, *declaration: object) -> None:
        raise InvalidInput("it declares entities, which GPX has no use for")
