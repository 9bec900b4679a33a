"""Printing the answers of `graphium history`, each as soon as it is known."""

from typing import Any

import orjson

from graphium.cli.output import out, plain, table
from graphium.util.times import duration_text, time_text

_NOT_SHOWN = ("time", "windowsize", "viewTime", "concatTime")
_ITEMS_SHOWN = 3
_NARROWEST = 9
_TIME_WIDTH = len(time_text(1))


class LinePrinter:
    """A table that is never whole, so its columns are as wide as their headers."""

    def __init__(self, json: bool, has_windows: bool = True) -> None:
        self._json, self._has_windows = json, has_windows
        self._names: list[str] | None = None

    def show(self, answer: dict[str, Any]) -> None:
        if self._json:
            return _print_json(answer)
        fields = {name: value for name, value in answer.items() if name not in _NOT_SHOWN}
        if list(fields) != self._names:
            self._names = list(fields)
            _print_row("time (UTC)", ["window"] * self._has_windows, fields, self._names)
        window = "none" if answer["windowsize"] is None else duration_text(answer["windowsize"])
        time, cells = time_text(answer["time"]), [*map(_text, fields.values())]
        return _print_row(time, [window] * self._has_windows, fields, cells)


def show_road(changes: list[dict[str, Any]], json: bool) -> None:
    if json:
        for change in changes:
            _print_json(change)
    else:
        rows = ([time_text(each["time"]), each["change"], _details(each)] for each in changes)
        out.print(table(["Time (UTC)", "Change", "What"], rows))


def _details(change: dict[str, Any]) -> str:
    if change["change"] == "added":
        parts = [change["name"], change["streetType"], f"{change['metres']:,} m"]
        return f"way/{change['wayId']}: {', '.join(filter(None, parts))}"
    return "; ".join(_difference(name, old, change[name]) for name, old in change["was"].items())


def _difference(name: str, old: Any, new: Any) -> str:
    if isinstance(old, list):
        lost, gained = ([mode for mode in a if mode not in b] for a, b in ((old, new), (new, old)))
        return " ".join([name, *(f"-{mode}" for mode in lost), *(f"+{mode}" for mode in gained)])
    return f"{name} {_text(old) or 'none'} → {_text(new) or 'none'}"


def _print_json(value: object) -> None:
    print(orjson.dumps(value).decode(), flush=True)


def _print_row(time: str, window: list[str], fields: dict[str, Any], cells: list[str]) -> None:
    padded = (
        cell.rjust(max(len(name), _NARROWEST)) if isinstance(value, int | float) else cell
        for (name, value), cell in zip(fields.items(), cells, strict=True)
    )
    line = "  ".join([time.ljust(_TIME_WIDTH), *(each.rjust(6) for each in window), *padded])
    print(plain(line.replace("\n", " ")).rstrip(), flush=True)


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return _few([f"{name} {_text(each)}" for name, each in value.items()])
    if isinstance(value, list):
        return _few([str(each["id"]) if _is_vertex(each) else _text(each) for each in value])
    if isinstance(value, float):
        return f"{value:,.1f}" if abs(value) >= 100 else f"{value:.4g}"
    return f"{value:,}" if type(value) is int else str(value)


def _is_vertex(value: object) -> bool:
    return isinstance(value, dict) and "id" in value


def _few(items: list[str]) -> str:
    return ", ".join(items[:_ITEMS_SHOWN]) + ", …" * (len(items) > _ITEMS_SHOWN)
