"""Writing records and files to a layer."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypedDict, Unpack
from zipfile import ZIP_DEFLATED, ZipFile

import httpx
from pydantic.alias_generators import to_camel

from graphium.client.connection import VERSION, Calls, path
from graphium.errors import InvalidInput
from graphium.models.layers import WriteMode, Written
from graphium.models.locating import Preview, Roads
from graphium.models.versions import CURRENT
from graphium.net.downloads import local_files
from graphium.util.paths import Location
from graphium.util.progress import Progress, silent
from graphium.util.time_parsing import TimeUnit

_LAYER = "layers/" + VERSION + "/{}"
_SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")


class Reading(TypedDict, total=False):
    """How records are read and located, as in the options of `graphium layer load`."""

    key: str | None
    roads: Roads | str | None
    max_distance: float | None
    crs: str | None
    time_unit: TimeUnit | str | None


class LayerLoading(Calls):
    def write_layer(
        self,
        graph: str,
        layer: str,
        records: Iterable[Mapping[str, Any]],
        version: str = CURRENT,
        *,
        mode: WriteMode | str = WriteMode.ADD,
        **reading: Unpack[Reading],
    ) -> Written:
        """Write records such as {"segmentId": 7, "speed": 30} or {"lon": 8.7, "lat": 49.4}."""
        if isinstance(records, Mapping):
            raise InvalidInput("records must be a list of dictionaries, even if there is only one")
        route = path(_LAYER, graph, version, layer)
        reply = self._http.send("POST", route, list(records), **_query(reading, mode=mode))
        return self._http.parse(Written, reply)

    def load_layer(
        self,
        graph: str,
        layer: str,
        file: Location,
        version: str = CURRENT,
        *,
        mode: WriteMode | str = WriteMode.ADD,
        table: str | None = None,
        encoding: str | None = None,
        progress: Progress = silent,
        **reading: Unpack[Reading],
    ) -> Written:
        """Write the records of a table or a GIS file, given by its path or URL."""
        route = path(_LAYER + "/file", graph, version, layer)
        query = _query(reading, mode=mode, table=table, encoding=encoding)
        return self._http.parse(Written, self._upload(route, file, progress, query))

    def preview_load(
        self,
        graph: str,
        layer: str,
        file: Location,
        version: str = CURRENT,
        *,
        mode: WriteMode | str = WriteMode.ADD,
        table: str | None = None,
        encoding: str | None = None,
        progress: Progress = silent,
        **reading: Unpack[Reading],
    ) -> Preview:
        """Tell where `load_layer` would place each record, and change nothing."""
        route = path(_LAYER + "/file/preview", graph, version, layer)
        query = _query(reading, mode=mode, table=table, encoding=encoding)
        return self._http.parse(Preview, self._upload(route, file, progress, query))

    def _upload(
        self, route: str, file: Location, progress: Progress, query: dict[str, Any]
    ) -> httpx.Response:
        with local_files([file], progress) as (local,), _with_side_files(local) as whole:
            return self._http.upload(route, [whole], {}, progress, **query)


def _query(reading: Reading, **more: object) -> dict[str, Any]:
    for name in reading.keys() - Reading.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {name!r}")
    given = {**reading, **more}
    return {to_camel(name): value for name, value in given.items() if value not in (None, "")}


@contextmanager
def _with_side_files(file: Path) -> Iterator[Path]:
    """Zip a Shapefile with the files beside it. Any other file is sent as it is."""
    if file.suffix.lower() != ".shp":
        yield file
        return
    with TemporaryDirectory(prefix="graphium-") as folder:
        with ZipFile(whole := Path(folder, file.name), "w", ZIP_DEFLATED) as archive:
            for part in file.parent.iterdir():
                if part.stem == file.stem and part.suffix.lower() in _SHAPEFILE_PARTS:
                    archive.writestr(part.name, part.read_bytes(), compresslevel=1)
        yield whole
