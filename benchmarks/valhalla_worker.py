"""Valhalla as a child process, run by a Python that has `pyvalhalla` and need not have Graphium.

It builds tiles in a folder unless they are there. Then it answers each line of JSON, a request for
a route or a match, with a line that holds the reply, or null, and the CPU seconds that it took.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import valhalla


def build(extract: str, settings: Path) -> None:
    (tiles := settings.with_name("tiles")).mkdir(parents=True, exist_ok=True)
    config = valhalla.get_config(tile_extract="", tile_dir=tiles)
    config["mjolnir"]["admin"] = str(settings.with_name("admins.sqlite"))
    (unfinished := settings.with_suffix(".new")).write_text(json.dumps(config))
    for name in ("valhalla_build_admins", "valhalla_build_tiles"):
        program = Path(valhalla.__path__[0], "bin", name)
        subprocess.run([program, "-c", unfinished, extract], check=True, stdout=subprocess.DEVNULL)
    unfinished.rename(settings)


def main(extract: str, folder: str) -> None:
    if not (settings := Path(folder, "valhalla.json")).exists():
        build(extract, settings)
    actor = valhalla.Actor(settings)
    for request in sys.stdin:
        start = time.process_time()
        try:
            reply = (actor.trace_route if '"shape"' in request else actor.route)(request)
        except valhalla.ValhallaError:
            reply = "null"
        print(f"[{reply}, {time.process_time() - start}]", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
