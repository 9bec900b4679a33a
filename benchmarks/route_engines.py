"""Valhalla and OSRM as they come: stock profiles and default options, on an unaltered OSM file.

They belong to the Python named by GRAPHIUM_PEERS_PYTHON, by default this one.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import psutil
from routingpy.utils import decode_polyline6

from benchmarks.osm_roads import Point
from tests.support.servers import eventually, reserve_port

Trip = Sequence[Point]

PYTHON = os.environ.get("GRAPHIUM_PEERS_PYTHON", sys.executable)


class Answer(NamedTuple):
    metres: float
    seconds: float
    line: list[Point]


class Valhalla:
    def __init__(self, worker: subprocess.Popen[str]) -> None:
        self._worker = worker

    def route(self, trip: Trip, lorry: Mapping[str, float] | None = None) -> Answer | None:
        """Return the route of a car, or of a lorry with these dimensions."""
        if (reply := self._ask(trip, lorry)[0]) is None:
            return None
        summary, (leg,) = reply["trip"]["summary"], reply["trip"]["legs"]
        return Answer(summary["length"] * 1000, summary["time"], _decoded(leg["shape"]))

    def cpu_seconds(self, trip: Trip) -> float:
        """Return what a car's route costs Valhalla, without directions."""
        return self._ask(trip, None)[1]

    def match(
        self, points: Trip, times: Iterable[float], accuracy: float
    ) -> tuple[list[list[Point]], float]:
        """Return the lines of a car's trace, whose times are in seconds, and the CPU seconds."""
        fixes = zip(points, times, strict=True)
        request = {
            "shape": [{"lon": lon, "lat": lat, "time": time} for (lon, lat), time in fixes],
            "costing": "auto",
            "shape_match": "map_snap",
            "directions_type": "none",
            "trace_options": {"gps_accuracy": accuracy, "search_radius": max(50, 4 * accuracy)},
        }
        reply, seconds = self._send(request)
        parts = [reply, *reply.get("alternates", [])] if reply else []
        return [_decoded(leg["shape"]) for part in parts for leg in part["trip"]["legs"]], seconds

    def _ask(self, trip: Trip, lorry: Mapping[str, float] | None) -> tuple[Any, float]:
        request: dict[str, Any] = {
            "locations": [{"lon": lon, "lat": lat} for lon, lat in trip],
            "costing": "truck" if lorry else "auto",
            "directions_type": "none",
        }
        if lorry:
            options = {name.replace("axleload", "axle_load"): size for name, size in lorry.items()}
            request["costing_options"] = {"truck": options}
        return self._send(request)

    def _send(self, request: Mapping[str, Any]) -> tuple[Any, float]:
        assert self._worker.stdout
        print(json.dumps(request), file=self._worker.stdin, flush=True)
        reply, seconds = json.loads(self._worker.stdout.readline() or sys.exit("Valhalla ended"))
        return reply, seconds


class Osrm(NamedTuple):
    http: httpx.Client
    process: psutil.Process

    def cpu_seconds(self) -> float:
        """Return what the server has used so far, to a hundredth of a second."""
        return float(sum(self.process.cpu_times()[:2]))

    def route(self, trip: Trip) -> Answer | None:
        query = {"overview": "full", "geometries": "geojson"}
        reply = self.http.get(f"route/v1/driving/{coordinates(trip)}", params=query).json()
        if reply["code"] == "NoRoute":
            return None
        (route,) = reply["routes"]
        return Answer(route["distance"], route["duration"], route["geometry"]["coordinates"])


def coordinates(points: Trip) -> str:
    return ";".join(f"{lon},{lat}" for lon, lat in points)


@contextmanager
def running_valhalla(extract: Path, folder: Path) -> Iterator[Valhalla]:
    _package("valhalla")
    script = Path(__file__).with_name("valhalla_worker.py")
    command = [PYTHON, "-P", str(script), str(extract), str(folder / "valhalla")]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as worker:
        yield Valhalla(worker)


@contextmanager
def running_osrm(extract: Path, folder: Path) -> Iterator[Osrm]:
    """Run `osrm-routed` with the car profile and multi-level Dijkstra (MLD)."""
    package, data = _package("osrm"), folder / "osrm" / "map.osrm"
    if not data.with_suffix(".osrm.cell_metrics").exists():
        data.parent.mkdir(parents=True, exist_ok=True)
        (source := data.with_suffix(".osm.pbf")).write_bytes(extract.read_bytes())
        for program, *arguments in (
            ("osrm-extract", "-p", package / "share/profiles/car.lua", source),
            ("osrm-partition", data),
            ("osrm-customize", data),
        ):
            command = [package / "bin" / program, "--verbosity", "ERROR", *arguments]
            subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    with reserve_port() as holder:
        port = holder.getsockname()[1]
    routed = [str(package / "bin/osrm-routed"), "-a", "mld", "-i", "127.0.0.1", "-p", str(port)]
    routed += ["--max-matching-size", "10000"]
    with (
        subprocess.Popen([*routed, str(data)], stdout=subprocess.DEVNULL) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as http,
    ):
        try:
            eventually(lambda: _answers(http))
            yield Osrm(http, psutil.Process(server.pid))
        finally:
            server.kill()


def _answers(http: httpx.Client) -> bool:
    with suppress(httpx.TransportError):
        return http.get("nearest/v1/driving/0,0").is_success
    return False


def _package(name: str) -> Path:
    script = f"import {name}; print({name}.__path__[0])"
    found = subprocess.run([PYTHON, "-c", script], capture_output=True, text=True, check=False)
    if found.returncode:
        sys.exit(
            f"{PYTHON} lacks {name}. Install pyvalhalla and osrm-bindings for Python 3.12 or "
            "later, and name that Python in GRAPHIUM_PEERS_PYTHON"
        )
    return Path(found.stdout.strip())


def _decoded(shape: str) -> list[Point]:
    return [(lon, lat) for lon, lat in decode_polyline6(shape, order="lnglat")]
