"""From records to events, by the standard fields or by the user's own function."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import orjson
import pyarrow as pa

from graphium.analysis.history.event_times import BadRow, EventTimes
from graphium.analysis.history.events import Collector, Event
from graphium.errors import InvalidInput

Parser = Callable[[Any], Any]
"""Takes a record, and returns None, an event, or several. An event is an `Event` or a dict."""

Placed = tuple[str, object]
"""Where a record was found, such as "line 7", and the record. Bytes have yet to be decoded."""

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def events_of(records: Iterable[Placed], parser: Parser | None, times: EventTimes) -> pa.Table:
    """Return the events of all the records, or refuse the first that is malformed."""
    collector, places = Collector(), []
    for place, record in records:
        try:
            if isinstance(record, bytes):
                record = _decoded(record, may_be_text=parser is not None)
            for event in [record] if parser is None else _parsed(parser, record):
                collector.add(event if isinstance(event, Event) else Event.of(event))
                places.append(place)
        except InvalidInput as error:
            raise type(error)(f"{place}: {error}") from error.__cause__
    try:
        return collector.table(times)
    except BadRow as error:
        raise InvalidInput(f"{places[error.row]}: {error}") from None


def lines_of(data: bytes, first: int = 1) -> Iterator[Placed]:
    """Yield the lines that are not empty."""
    for number, line in enumerate(data.splitlines(), first):
        if line := line.removeprefix(_BYTE_ORDER_MARK).strip():
            yield f"line {number}", line


class Document(NamedTuple):
    records: Iterable[Placed]
    next: object = None
    """The address of the next page, if the document names one."""


def document(data: bytes) -> Document:
    """Read a JSON list, an object with one as `events`, or else lines."""
    data = data.removeprefix(_BYTE_ORDER_MARK)
    try:
        whole = orjson.loads(data)
    except orjson.JSONDecodeError as error:
        if data.lstrip().startswith(b"["):
            place = f"line {error.lineno}, offset {error.pos}"
            raise InvalidInput(f"{place}: it is cut short, or not JSON: {error.msg}") from None
        return Document(lines_of(data))
    page = whole if isinstance(whole, dict) else {"events": whole}
    if not isinstance(items := page.get("events"), list):
        return Document([("line 1", whole)])
    return Document([(f"item {at}", item) for at, item in enumerate(items, 1)], page.get("next"))


def _decoded(data: bytes, may_be_text: bool) -> object:
    try:
        if may_be_text and not data.startswith(b"{"):
            return data.decode()
        return orjson.loads(data)
    except UnicodeDecodeError:
        raise InvalidInput("it is not UTF-8") from None
    except orjson.JSONDecodeError as error:
        raise InvalidInput(f"it is cut short, or not JSON in UTF-8: {error.msg}") from None


def _parsed(parser: Parser, record: object) -> list[object]:
    try:
        found = parser(record)
        return [found] if isinstance(found, Event | Mapping) else list(found or ())
    except Exception as error:
        raise InvalidInput(f"your parser failed: {type(error).__name__}: {error}") from error
