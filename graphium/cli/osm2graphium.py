"""The command osm2graphium, with the flags of the Java Graphium's converter."""

import tempfile
import time
import zipfile
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

import httpx

from graphium.cli.convert import show_report
from graphium.cli.options import area_text
from graphium.cli.output import err, exit_on_errors, progress_bar, say
from graphium.client import account
from graphium.conversion import is_osm
from graphium.errors import InvalidInput
from graphium.formats.graphium_json.writer import document
from graphium.graph.geometry.area import parse_area
from graphium.graph.report import GraphTotals
from graphium.models.base import check_name
from graphium.models.versions import Metadata
from graphium.net.downloads import download, shown
from graphium.net.http import reaching, require_success, uses_environment
from graphium.osm.java import read_as_java
from graphium.osm.rules.highways import NOT_ROADS
from graphium.util.atomic import move, replacing
from graphium.util.paths import is_url, require_readable
from graphium.util.progress import Progress
from graphium.util.times import parse_time


def main(arguments: list[str] | None = None) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    if missing := [name for name in ("input", "name", "version") if not getattr(options, name)]:
        parser.error(f"give --{', --'.join(missing)}")
    if options.valid_to is not None and options.valid_to <= options.valid_from:
        parser.error("--valid-to must be later than --valid-from, which by default is now")
    with exit_on_errors():
        _run(options)


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        "osm2graphium",
        description="Convert OSM to Graphium JSON, with the ids of the Java Graphium.",
        epilog="An import uses the account in GRAPHIUM_USER and GRAPHIUM_PASSWORD, if that is set.",
        allow_abbrev=False,
    )

    def flag(spellings: str, value: str, help: str, **more: Any) -> None:
        names = spellings.split()
        action = parser.add_argument(*names, metavar=value, help=help, **more)
        unlisted: dict[str, Any] = more | {"default": SUPPRESS, "help": SUPPRESS}
        parser.add_argument(names[-1][1:], dest=action.dest, **unlisted)  # long, with one dash

    def switch(spellings: str, default: bool) -> None:
        help = f"default: {default}".lower()
        flag(spellings, "true|false", help, default=default, type=lambda v: v.lower() == "true")

    now, home = int(time.time() * 1000), Path.home()
    flag("-i --input", "FILE", "an OSM file or its URL; required")
    flag("-n --name", "GRAPH", "required", type=_name)
    flag("-v --version", "VERSION", "required", type=_name)
    flag("-o --output", "DIR", "for GRAPH_VERSION.json; default: ~", type=Path, default=home)
    flag(
        "-vf --valid-from", "TIME", "yyyy-MM-dd HH:mm in UTC; default: now", type=_time, default=now
    )
    flag("-vt --valid-to", "TIME", "default: open", type=_time)
    flag("-b --bounds", "FILE", "a .poly or GeoJSON file")
    flag("-T --tags", "none|all", "default: none", type=str.lower, choices=["none", "all"])
    flag("--highwayTypes", "TYPE,...", "default: all roads", nargs="+", action="extend")
    flag("-u --importUrl", "URL", "post the result, zipped, to this route of a server", type=_url)
    switch("-cf --keepConvertedFile", True)
    flag("-d --downloadDir", "DIR", "default: as --output", type=Path)
    switch("-df --keepDownloadFile", True)
    switch("-fd --forceDownload", False)
    flag("-q --queueSize", "N", "has no effect", type=int)
    flag("-t --threads", "N", "has no effect", type=int)
    parser.add_argument("-jar", help=SUPPRESS)  # so that it can stand in for java itself
    return parser


def _run(options: Namespace) -> None:
    area = parse_area(text) if (text := area_text(options.bounds)) is not None else None
    types = _road_types(options.highwayTypes)
    result = options.output / f"{options.name}_{options.version}.json"
    metadata = Metadata(
        graph_name=options.name,
        version=options.version,
        valid_from=options.valid_from,
        valid_to=options.valid_to,
    )
    totals, spare = GraphTotals(), []
    with progress_bar() as progress:
        source = Path(options.input)
        if is_url(options.input):
            folder = options.downloadDir or options.output
            source = _downloaded(options.input, folder, options.forceDownload, progress)
            spare += [] if options.keepDownloadFile else [source]
        require_readable(source)
        batches, findings = read_as_java(source, area, types, options.tags == "all", progress)
        options.output.mkdir(parents=True, exist_ok=True)
        with replacing(result) as draft, draft.open("wb") as file:
            file.writelines(document(metadata, totals.watch(batches)))
    show_report(totals.report(findings))
    say(f"Wrote {result}.")

    written = [result]
    if options.importUrl:
        written.append(_zipped(result))
        _post(written[-1], options.importUrl)
        say(f"Imported it at {shown(options.importUrl)}.")
    for path in spare + ([] if options.keepConvertedFile else written):
        path.unlink()
        say(f"Removed {path}.")


def _road_types(given: list[str] | None) -> list[str] | None:
    if given is None:
        return None
    types = " ".join(given).replace('"', " ").replace(",", " ").lower().split()
    if skipped := sorted(NOT_ROADS.intersection(types)):
        err.print(f"Left out, as they are no roads in use: {', '.join(skipped)}", soft_wrap=True)
    return [each for each in types if each not in NOT_ROADS]


def _downloaded(url: str, folder: Path, force: bool, progress: Progress) -> Path:
    """A download takes its name only when whole, since the next run trusts it."""
    try:
        name = PurePosixPath(httpx.URL(url).path).name
    except httpx.InvalidURL as error:
        raise InvalidInput(f"the input's URL is not valid: {error}") from None
    path = folder / (name if is_osm(name) else f"{name or 'download'}.pbf")
    if path.exists() and not force:
        err.print(f"Using {path}. To download it again, add -fd true.", soft_wrap=True)
        return path
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
        move(download(url, Path(scratch), progress), path)
    return path


def _zipped(path: Path) -> Path:
    target = Path(f"{path}.zip")
    with replacing(target) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(path, path.name, compresslevel=3)
    return target


def _post(path: Path, url: str) -> None:
    with reaching(shown(url)), path.open("rb") as file:
        reply = httpx.post(
            url,
            files={"file": (path.name, file)},
            auth=None if httpx.URL(url).userinfo else account(),
            timeout=httpx.Timeout(600, connect=10, read=None),  # the reply waits for the import
            trust_env=uses_environment(url),
        )
    require_success(reply, shown(url))


def _name(text: str) -> str:
    try:
        return check_name(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None


def _time(text: str) -> int:
    try:
        return parse_time(text.strip('"'))
    except InvalidInput as error:
        raise ArgumentTypeError(str(error)) from None


def _url(text: str) -> str:
    with suppress(httpx.InvalidURL):
        if is_url(text) and httpx.URL(text).host:
            return text
    raise ArgumentTypeError("it must be a URL that starts with http:// or https://")


if __name__ == "__main__":
    main()
