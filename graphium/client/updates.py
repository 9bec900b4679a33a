"""Unattended updates. Each run finds what is left to do from the central, so any may be killed."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

from graphium.checks.verdicts import Assessment, Check, Verdict
from graphium.client.administration import Administration
from graphium.client.connection import VERSION, body_of, path
from graphium.client.rollouts import Rollouts, Watch
from graphium.client.versions import Versions
from graphium.errors import Conflict, UnknownDigest
from graphium.fleet.requests import DIVERGED
from graphium.fleet.status import FleetStatus
from graphium.models.api import AuditEntry
from graphium.models.base import Model
from graphium.models.versions import SOURCE_FINGERPRINT_TAG, SOURCE_TAG, Metadata, State
from graphium.net.downloads import shown
from graphium.upstream.source import Source, UpdateHistory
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
    """The version that was made of the source as it is now, by this run or an earlier one."""
    imported: bool = False
    published: bool = False
    activated: bool = False
    held_back: str | None = None
    """Why the version was left alone."""
    layers: list[Verdict] | None = None
    """For each layer, how many records a version that this run imported orphans or moves far."""


class Updates(Versions, Rollouts, Administration):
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
            version = self._made_from(graph, fetched)
            if version and version.state is State.DELETED:
                return Update(version=version.version, held_back="it was deleted")
            imported = version is None
            version = version or self._import(graph, source, fetched, progress)
            layers = self._effects_on_layers(version) if imported else None
            done = self._roll_out(version, activate, group, watch)
            return done.replace(imported=imported, layers=layers)

    def _effects_on_layers(self, version: Metadata) -> list[Verdict] | None:
        route = path("checks/" + VERSION, version.graph_name, version.version)
        verdicts = self._http.get(Assessment, route).verdicts
        return [v for v in verdicts if v.check is Check.RECORDS_ORPHANED and v.subject] or None

    def _agreed_fleet(self, graph: str) -> FleetStatus:
        """An activation would start a repair, which stops reads and needs an operator at hand."""
        if (fleet := self.fleet(graph)).diverged:
            raise Conflict(DIVERGED)
        return fleet

    def _history(self, graph: str) -> UpdateHistory:
        return self._http.get(UpdateHistory, path("graphs/{}/updates", graph))

    def _made_from(self, graph: str, fetched: "Fetched") -> Metadata | None:
        """Return the last update if it is of this data, or an earlier one that must not return.

        Other earlier ones do not count, since taking an edit away must make a version too.
        """
        updates = _updates(self._history(graph))
        same = [u for u in updates if u.tags[SOURCE_FINGERPRINT_TAG] == fetched.fingerprint]
        if not same or same[-1] is updates[-1]:
            return same[-1] if same else None
        is_deleted = same[-1].state is State.DELETED
        return same[-1] if is_deleted and self._was_rolled_back(same[-1]) else None

    def _import(
        self, graph: str, source: Source, fetched: "Fetched", progress: Progress
    ) -> Metadata:
        tags, history = _tags(source, fetched), self._history(graph)
        if last := next(reversed(_updates(history)), None):
            _refuse_older(tags, last)
        taken = {each.version for each in history.versions}
        moment = fetched.time or datetime.now(UTC)
        names = _names(moment, fetched.fingerprint, history.restored)
        name = next(each for each in names if each not in taken)
        valid_from = max(int(moment.timestamp() * 1000), last.valid_from + 1 if last else 0)
        try:
            return self._send_rows(graph, name, source, fetched, valid_from, tags, progress)
        except Conflict:  # the central went on with the import of a run that was killed
            if version := self._made_from(graph, fetched):
                return version
            raise

    def _send_rows(
        self,
        graph: str,
        name: str,
        source: Source,
        fetched: "Fetched",
        valid_from: int,
        tags: dict[str, str],
        progress: Progress,
    ) -> Metadata:
        """Send the rows that have changed if the central has the others, and else all."""
        from graphium.upstream.converting import Conversion, Converted

        if not fetched.is_osm:
            return self.import_version(
                fetched.inputs,
                graph,
                name,
                edits_count=len(source.edits),
                bounds=fetched.bounds,
                highway_types=source.highway_types,
                keep_source=source.keep_source,
                valid_from=valid_from,
                tags=tags,
                progress=progress,
            )
        conversion = Conversion(fetched, progress)

        def send(converted: Converted) -> Metadata:
            imported = self.import_converted(
                graph,
                name,
                converted.rows,
                against=converted.against,
                removed=converted.removed.tolist(),
                findings=conversion.findings(converted),
                unused_node_percent=conversion.unused_node_percent,
                sources=fetched.inputs if source.keep_source else (),
                valid_from=valid_from,
                tags=tags,
                progress=progress,
            )
            conversion.record(converted, imported.digest)
            return imported.metadata

        if changes := conversion.changes():
            with suppress(UnknownDigest):
                return send(changes)
        return send(conversion.whole())

    def _roll_out(
        self, version: Metadata, activate: bool, group: str | None, watch: Watch | None
    ) -> Update:
        graph, done = version.graph_name, Update(version=version.version)
        fleet = self._agreed_fleet(graph)
        groups = [each for each in fleet.groups if group in (None, each.name)]
        current = next((each.current for each in groups), None) if group else fleet.current
        unpublished = version.state in _ON_THE_WAY or any(
            version.version not in each.published for each in groups
        )
        if activate and version.version != current:
            if entry := self._intervention(version):
                return done.replace(held_back=f"{entry.account} has since {_what_was_done(entry)}")
            self.activate(graph, version.version, group, watch=watch)
            return done.replace(published=unpublished, activated=True)
        if unpublished:
            self.publish(graph, version.version, group, watch=watch)
            return done.replace(published=True)
        return done

    def _intervention(self, version: Metadata) -> AuditEntry | None:
        """Find a rollback, a cancellation or another version's activation since the import."""
        for entry in self._trail(version):
            if entry.version != version.version and (
                entry.action == "cancel" or entry.action.startswith("commit ")
            ):
                return entry
        return None

    def _was_rolled_back(self, version: Metadata) -> bool:
        commits = (each for each in self._trail(version) if each.action.startswith("commit "))
        return any(
            later.action == "commit rollback" and earlier.version == version.version
            for later, earlier in pairwise(commits)
        )

    def _trail(self, version: Metadata) -> Iterator[AuditEntry]:
        """Yield the audit trail since a version's import, newest first."""
        before = None
        while entries := self.audit(version.graph_name, 1000, before):
            for entry in entries:
                if entry.version == version.version and entry.action in ("import", "overwrite"):
                    return
                yield entry
            before = entries[-1].id


def _what_was_done(entry: AuditEntry) -> str:
    if entry.action == "cancel":
        return "cancelled an activation"
    verb = "rolled back to" if entry.action == "commit rollback" else "activated"
    return f"{verb} {entry.version}"


def _updates(history: UpdateHistory) -> list[Metadata]:
    return [each for each in history.versions if SOURCE_FINGERPRINT_TAG in each.tags]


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
