"""Importing and deleting versions."""

import json
import os
import struct
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from graphium.client.connection import VERSION, path, show_step
from graphium.client.reads import Reads
from graphium.errors import Conflict, KnownRows
from graphium.models.api import Retention
from graphium.models.versions import (
    CURRENT,
    SOURCE_FINGERPRINT_TAG,
    Conversion,
    Finding,
    Imported,
    ImportReport,
    Metadata,
)
from graphium.net.downloads import local_files
from graphium.util.paths import Location
from graphium.util.progress import Progress, silent
from graphium.util.times import parse_time


class Versions(Reads):
    def import_version(
        self,
        inputs: Location | Sequence[Location],
        graph: str,
        version: str,
        *,
        edits_count: int = 0,
        overwrite: bool = False,
        keep_source: bool = False,
        bounds: str | None = None,
        highway_types: Iterable[str] | None = None,
        description: str | None = None,
        valid_from: int | str | None = None,
        tags: Mapping[str, str] | None = None,
        progress: Progress = silent,
    ) -> Metadata:
        """Import paths or URLs as one version. `bounds` is GeoJSON, .poly text or a box.

        The last `edits_count` inputs are private edits, which stay on top of all others.
        With `keep_source`, the files become attachments of the version.
        """
        route = path("segments/" + VERSION, graph, version)
        inputs = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
        types = None if highway_types is None else ",".join(highway_types)
        fields = {"bounds": bounds, "highwayTypes": types, "description": description}
        fields |= _labels(valid_from, tags)
        fields["editsCount"] = str(edits_count) if edits_count else None
        fields["keepSource"] = "true" if keep_source else None
        self.graphs()  # find a wrong address or password before a long download
        with local_files(inputs, progress) as files:
            reply = self._http.upload(
                route, files, fields, progress, overrideIfExists=overwrite, wait=False
            )
        self._http.follow(reply, partial(show_step, progress))
        return self.metadata(graph, version)

    def import_converted(
        self,
        graph: str,
        version: str,
        rows: Path,
        *,
        against: str | None = None,
        removed: Iterable[int] = (),
        findings: Iterable[Finding] = (),
        unused_node_percent: float | None = None,
        unless_known: bool = False,
        metadata: Metadata | None = None,
        sources: Sequence[Path] = (),
        valid_from: int | str | None = None,
        tags: Mapping[str, str] | None = None,
        progress: Progress = silent,
    ) -> Imported:
        """Import a Parquet file of segments that were converted from OSM, and attach `sources`.

        With `against`, the file has only the rows that differ from the version with that digest,
        and `removed` the ids that are gone. If there is no such version, raise `UnknownDigest`.
        With `unless_known`, raise `KnownRows` rather than repeat the rows of an earlier version.
        """
        conversion = Conversion(
            against=against,
            metadata=metadata or Metadata(),
            findings=list(findings),
            unused_node_percent=unused_node_percent,
            unless_known=unless_known,
        )
        fields = _labels(valid_from, tags) | {"conversion": conversion.to_json()}
        route = path("converted/" + VERSION, graph, version)
        ids = "removed", b"".join(struct.pack("<q", id_) for id_ in removed)
        files: list[Path | tuple[str, bytes]] = [rows, ids] if against else [rows]
        reply = self._http.upload(
            route, [*files, *sources], fields, progress, overrideIfExists=False, wait=False
        )
        job = self._http.follow(reply, partial(show_step, progress))
        if job and job.known_digest:
            raise KnownRows(f"an earlier version of {graph} has the same rows", job.known_digest)
        imported = self.digest(graph, version)
        fingerprint = (tags or {}).get(SOURCE_FINGERPRINT_TAG)
        if fingerprint not in (None, imported.metadata.tags.get(SOURCE_FINGERPRINT_TAG)):
            raise Conflict(f"version {version} of {graph} was overwritten right after its import")
        return imported

    def digest(self, graph: str, version: str = CURRENT) -> Imported:
        """Return a version's metadata and digest, both as of one instant."""
        return self._http.get(Imported, path("digests/" + VERSION, graph, version))

    def report(self, graph: str, version: str = CURRENT) -> ImportReport:
        return self._http.get(ImportReport, path("reports/" + VERSION, graph, version))

    def delete(self, graph: str, version: str) -> None:
        self._http.send("DELETE", path("segments/" + VERSION, graph, version))

    def delete_graph(self, graph: str) -> None:
        """Delete a graph that has no members, with its versions, views, layers and settings."""
        self._http.send("DELETE", path("graphs/{}", graph))

    def retention(self, graph: str) -> int | None:
        return self._http.get(Retention, path("graphs/{}/retention", graph)).keep

    def retain(self, graph: str, keep: int | None) -> None:
        """From now on keep only the newest versions and those that are needed, or with None all."""
        self._http.send("PUT", path("graphs/{}/retention", graph), {"keep": keep})


def _labels(valid_from: int | str | None, tags: Mapping[str, str] | None) -> dict[str, str | None]:
    fields = {"tags": json.dumps(dict(tags)) if tags else None}
    if valid_from is not None:
        time = valid_from if isinstance(valid_from, int) else parse_time(valid_from)
        fields["validFrom"] = str(time)
    return fields
