"""Unattended updates. Each run finds what is left to do from the central, so any may be killed."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

from graphium.checks.verdicts import Assessment, Check, Verdict
from graphium.client.attachments import Attachments
from graphium.client.connection import VERSION, body_of, path
from graphium.client.earlier_updates import EarlierUpdates, current_of
from graphium.client.rollouts import Watch
from graphium.errors import Conflict, KnownRows, UnknownDigest
from graphium.fleet.requests import DIVERGED
from graphium.fleet.status import FleetStatus
from graphium.models.api import AuditEntry
from graphium.models.base import Model
from graphium.models.versions import SOURCE_FINGERPRINT_TAG, SOURCE_TAG, Metadata, State
from graphium.net.downloads import shown
from graphium.upstream.source import Source, UpdateHistory
from graphium.util.atomic import sha256_of
from graphium.util.paths import Location, is_url, require_readable, server_of
from graphium.util.progress import Progress, silent

if TYPE_CHECKING:
    from graphium.upstream.fetching import Fetched

_SOURCE = "graphs/{}/source"
_ON_THE_WAY = (State.INITIAL, State.PUBLISH, State.PUBLISH_FAILED)

_LOCATION_TAG, _TIME_TAG = "sourceLocationHash", "sourceTime"


class Update(Model):
    """What one run did."""

    version: str
    """The version that stands for the source as it is now, from this run or an earlier one."""
    same_rows: bool = False
    """It was made from other data, which gave the same rows."""
    imported: bool = False
    published: bool = False
    activated: bool = False
    held_back: str | None = None
    """Why the version was left alone."""
    layers: list[Verdict] | None = None
    """For each layer, how many records a version that this run imported orphans or moves far."""


class Updates(Attachments, EarlierUpdates):
    def source(self, graph: str) -> Source:
        return self._http.get(Source, path(_SOURCE, graph))

    def set_source(
        self,
        graph: str,
        file: Location,
        *,
        feed: str | None = None,
        edits: Sequence[Location] = (),
        bounds: str | None = None,
        highway_types: Sequence[str] | None = None,
        keep_source: bool = False,
    ) -> None:
        """Say what `update` makes a graph from. The graph is created if it is new."""
        from graphium.graph.geometry.area import parse_area
        from graphium.osm.reader import known_types

        known_types(highway_types)  # a mistake must show now, and not in the night
        if bounds:
            parse_area(bounds)
        places = {"file": _place(file), "feed": feed, "edits": list(map(_place, edits))}
        options = {"bounds": bounds, "highway_types": highway_types, "keep_source": keep_source}
        body = body_of(Source, places | options)
        self._http.send("PUT", path(_SOURCE, graph), body)

    def delete_source(self, graph: str) -> None:
        self._http.send("DELETE", path(_SOURCE, graph))

    def update(
        self,
        graph: str,
        *,
        activate: bool = False,
        group: str | None = None,
        cache: Location | None = None,
        progress: Progress = silent,
        watch: Watch | None = None,
    ) -> Update:
        """Import the graph's source if it has changed, publish it, and activate it if asked.

        A version that fails its checks raises `Unprocessable`. Downloads are kept under `cache`.
        """
        from graphium.upstream.fetching import fetching
        from graphium.upstream.files import folder_name

        self._agreed_fleet(graph)
        source = self.source(graph)
        cache = cache or os.environ.get("GRAPHIUM_CACHE") or user_cache_path("graphium")
        folder = Path(cache, f"{graph}-{folder_name(self._http.root)}")
        with fetching(source, folder, progress) as fetched:
            version, imported = self._made_from(graph, fetched.fingerprint), False
            if version is None:
                version, imported = self._import(graph, group, source, fetched, progress)
            if version.state is State.DELETED:
                return Update(version=version.version, held_back="it was deleted")
            layers = self._effects_on_layers(version) if imported else None
            done = self._roll_out(version, activate, group, watch)
            same_rows = version.fingerprint != fetched.fingerprint
            return done.replace(imported=imported, same_rows=same_rows, layers=layers)

    def _effects_on_layers(self, version: Metadata) -> list[Verdict] | None:
        route = path("checks/" + VERSION, version.graph_name, version.version)
        verdicts = self._http.get(Assessment, route).verdicts
        return [v for v in verdicts if v.check is Check.RECORDS_ORPHANED and v.subject] or None

    def _agreed_fleet(self, graph: str) -> FleetStatus:
        """An activation would start a repair, which stops reads and needs an operator at hand."""
        if (fleet := self.fleet(graph)).diverged:
            raise Conflict(DIVERGED)
        return fleet

    def _import(
        self, graph: str, group: str | None, source: Source, fetched: "Fetched", progress: Progress
    ) -> tuple[Metadata, bool]:
        """Return the version that has the source's rows, and whether it is new."""
        tags, history = _tags(source, fetched), self._history(graph)
        if last := next(reversed(history.updates), None):
            _refuse_older(tags, last)
        taken = {each.version for each in history.versions}
        moment = fetched.time or datetime.now(UTC)
        names = _names(moment, fetched.fingerprint, history.restored)
        name = next(each for each in names if each not in taken)
        valid_from = max(int(moment.timestamp() * 1000), last.valid_from + 1 if last else 0)
        new = Metadata(graph_name=graph, version=name, valid_from=valid_from, tags=tags)
        try:
            if fetched.is_osm:
                version = self._send_rows(new, group, source, fetched, history, progress)
            else:
                version = self._send_files(new, source, fetched, progress)
        except Conflict:  # the central went on with the import of a run that was killed
            if made := self._made_from(graph, fetched.fingerprint):
                return made, True
            raise
        return version, version.version == name

    def _send_files(
        self, new: Metadata, source: Source, fetched: "Fetched", progress: Progress
    ) -> Metadata:
        return self.import_version(
            fetched.inputs,
            new.graph_name,
            new.version,
            edits_count=len(source.edits),
            bounds=fetched.bounds,
            highway_types=source.highway_types,
            keep_source=source.keep_source,
            valid_from=new.valid_from,
            tags=new.tags,
            progress=progress,
        )

    def _send_rows(
        self,
        new: Metadata,
        group: str | None,
        source: Source,
        fetched: "Fetched",
        history: UpdateHistory,
        progress: Progress,
    ) -> Metadata:
        """Send the rows that have changed if the central has the others, and else all.

        If an earlier version stands for them, return that instead.
        """
        from graphium.upstream.converting import Conversion, Converted

        graph, conversion = new.graph_name, Conversion(fetched, progress)
        sources = fetched.inputs if source.keep_source else []

        def earlier(converted: Converted, digest: str) -> Metadata | None:
            def suffices(version: Metadata) -> bool:
                report = self.report(graph, version.version)
                is_admitted = version.state is not State.INITIAL
                is_alike = conversion.is_judged_as(converted, report, is_admitted)
                return is_alike and self._has_attached(version, sources)

            if version := self._with_rows(graph, group, digest, suffices):
                conversion.record(converted, digest)
            return version

        def send(converted: Converted, unless_known: bool) -> Metadata:
            try:
                imported = self.import_converted(
                    graph,
                    new.version,
                    converted.rows,
                    against=converted.against,
                    removed=converted.removed.tolist(),
                    findings=conversion.findings(converted),
                    unused_node_percent=conversion.unused_node_percent,
                    unless_known=unless_known,
                    sources=sources,
                    valid_from=new.valid_from,
                    tags=new.tags,
                    progress=progress,
                )
            except KnownRows as known:
                return earlier(converted, known.digest) or send(converted, False)
            conversion.record(converted, imported.digest)
            return imported.metadata

        changes = conversion.changes()
        if changes and changes.digest and (version := earlier(changes, changes.digest)):
            return version
        if changes and changes.against in history.digests.values():
            with suppress(UnknownDigest):
                return send(changes, unless_known=not changes.digest)
        whole = conversion.whole()
        assert whole.digest
        return earlier(whole, whole.digest) or send(whole, False)

    def _has_attached(self, version: Metadata, files: Sequence[Path]) -> bool:
        attached = self.attachments(version.graph_name, version.version) if files else []
        return {each.sha256 for each in attached}.issuperset(map(sha256_of, files))

    def _roll_out(
        self, version: Metadata, activate: bool, group: str | None, watch: Watch | None
    ) -> Update:
        graph, done = version.graph_name, Update(version=version.version)
        fleet = self._agreed_fleet(graph)
        groups = [each for each in fleet.groups if group in (None, each.name)]
        unpublished = version.state in _ON_THE_WAY or any(
            version.version not in each.published for each in groups
        )
        if activate and version.version != current_of(fleet, group):
            if entry := self._intervention(version):
                return done.replace(held_back=f"{entry.account} has since {_what_was_done(entry)}")
            self.activate(graph, version.version, group, watch=watch)
            return done.replace(published=unpublished, activated=True)
        if unpublished:
            self.publish(graph, version.version, group, watch=watch)
            return done.replace(published=True)
        return done


def _what_was_done(entry: AuditEntry) -> str:
    if entry.action == "cancel":
        return "cancelled an activation"
    verb = "rolled back to" if entry.action == "commit rollback" else "activated"
    return f"{verb} {entry.version}"


def _tags(source: Source, fetched: "Fetched") -> dict[str, str]:
    """Say what a version was made from. Every reader sees these."""
    location = source.feed or source.file
    return {
        SOURCE_TAG: server_of(location),
        SOURCE_FINGERPRINT_TAG: fetched.fingerprint,
        _LOCATION_TAG: hashlib.sha256(shown(location).encode()).hexdigest()[:8],
    } | ({_TIME_TAG: fetched.time.isoformat()} if fetched.time else {})


def _place(location: Location) -> str:
    """Cron runs in another folder, so paths are stored whole."""
    if is_url(location):
        return str(location)
    require_readable(location)
    return str(Path(location).absolute())


def _names(moment: datetime, fingerprint: str, restored: int | None) -> Iterator[str]:
    """A restore may have lost the names of any day until then, so those also tell their content."""
    name = day = f"{moment:%Y-%m-%d}"
    if restored and day <= f"{datetime.fromtimestamp(restored / 1000, UTC):%Y-%m-%d}":
        name = f"{day}.{fingerprint[:8]}"
    yield name
    yield from (f"{name}.{number}" for number in count(2))


def _refuse_older(tags: dict[str, str], last: Metadata) -> None:
    """A mirror that lags behind must not take the fleet back in time."""
    new, old = tags.get(_TIME_TAG), last.tags.get(_TIME_TAG)
    place = _LOCATION_TAG if _LOCATION_TAG in last.tags else SOURCE_TAG
    if new and old and new < old and tags[place] == last.tags.get(place):
        raise Conflict(
            f"{tags[SOURCE_TAG]} has the map of {new}, but version {last.version} has that of "
            f"{old}. To go back in time, import the file by hand"
        )
