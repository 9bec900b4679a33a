"""Importing and deleting versions."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from graphium.client.connection import VERSION, path, show_step
from graphium.client.reads import Reads
from graphium.models.api import Retention
from graphium.models.versions import CURRENT, ImportReport, Metadata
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
        fields["tags"] = json.dumps(dict(tags)) if tags else None
        if valid_from is not None:
            time = valid_from if isinstance(valid_from, int) else parse_time(valid_from)
            fields["validFrom"] = str(time)
        fields["editsCount"] = str(edits_count) if edits_count else None
        fields["keepSource"] = "true" if keep_source else None
        self.graphs()  # find a wrong address or password before a long download
        with local_files(inputs, progress) as files:
            reply = self._http.upload(
                route, files, fields, progress, overrideIfExists=overwrite, wait=False
            )
        self._http.follow(reply, partial(show_step, progress))
        return self.metadata(graph, version)

    def report(self, graph: str, version: str = CURRENT) -> ImportReport:
        return self._http.get(ImportReport, path("reports/" + VERSION, graph, version))

    def delete(self, graph: str, version: str) -> None:
        self._http.send("DELETE", path("segments/" + VERSION, graph, version))

    def retention(self, graph: str) -> int | None:
        return self._http.get(Retention, path("graphs/{}/retention", graph)).keep

    def retain(self, graph: str, keep: int | None) -> None:
        """From now on keep only the newest versions and those that are needed, or with None all."""
        self._http.send("PUT", path("graphs/{}/retention", graph), {"keep": keep})
