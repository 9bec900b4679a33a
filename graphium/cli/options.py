"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from graphium.errors import InvalidInput
from graphium.models.modes import Mode, parse_mode


def mode_option(help: str = "Who travels", **more: Any) -> Any:
    def parse(name: str) -> Mode:
        try:
            return parse_mode(name)
        except InvalidInput as error:
            raise BadParameter(str(error)) from None

    return Option(
        "--mode", parser=parse, metavar="MODE", help=f"{help}: {', '.join(Mode)}.", **more
    )


Graph = Annotated[str, Argument(metavar="GRAPH")]
AnyGraph = Annotated[str | None, Argument(metavar="[GRAPH]")]
Version = Annotated[str, Argument(metavar="VERSION")]
Source = Annotated[str, Argument(metavar="SOURCE", help="A file, a URL or GRAPH@VERSION.")]
Points = Annotated[
    list[str], Argument(metavar="LON,LAT...", help="The start, any via points, and the end.")
]
Traveller = Annotated[Mode, mode_option()]
Tracks = Annotated[bool, Option(help="Whether tracks count as roads.")]
Group = Annotated[str | None, Option(metavar="NAME", help="Only this group.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Work on this Dask cluster.")]
KeepSource = Annotated[bool, Option("--keep-source", help="Attach the inputs to the version.")]
Header = Annotated[
    str | None, Option(metavar="NAME,NAME", help="An edge list's columns, such as src,dst,time.")
]
HasHeader = Annotated[
    bool | None,
    Option(
        "--has-header/--no-header", help="Whether its first row is a header, if that is unclear."
    ),
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="A CSV's encoding, such as windows-1250.")
]

AREA_HELP = "A .poly or GeoJSON file, or a box as WEST,SOUTH,EAST,NORTH."
Bounds = Annotated[
    str | None, Option(metavar="AREA", help=f"Only the roads that meet it. {AREA_HELP}")
]
HighwayTypes = Annotated[
    list[str] | None,
    Option(metavar="TYPES", help="Only these values of the highway tag, separated by commas."),
]
Edits = Annotated[
    list[str] | None, Option(metavar="FILE", help="Private edits to lay over it. Repeatable.")
]


def area_text(option: str | None) -> str | None:
    """Return the text of the file that an option names, or else the option itself."""
    if option is None or not _names_a_file(option):
        return option
    try:
        return Path(option).read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InvalidInput(f"cannot read {option}: {error.strerror}") from None


def words(options: list[str] | None) -> list[str] | None:
    """Split a list that was given with commas, by repeating the option, or both."""
    return " ".join(options).replace(",", " ").split() if options else None


def _names_a_file(option: str) -> bool:
    return not option.lstrip().startswith("{") and any(char.isalpha() for char in option)
