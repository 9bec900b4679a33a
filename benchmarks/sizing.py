"""How much memory and disk do a central and a satellite need for two versions of world-mix?

Memory is private memory, without the mapped files. There is no target: the figures are for
docs/guides/operations.md.
"""

from pathlib import Path

from benchmarks.convert import WORLD
from benchmarks.rig import GRAPH, segment_ids, temporary_site, write_edited
from benchmarks.switch import private_bytes, sampling

IDS = 2000


def bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def main() -> None:
    with temporary_site() as site:
        central, edited = site.central(), site.folder / "edited.osm.pbf"
        (satellite,) = site.satellites("satellite", graph=GRAPH)
        servers = (central, satellite)
        sizes = {f"{s.name}: memory when empty": private_bytes(s.process.pid) for s in servers}
        write_edited(edited)
        for version, source in [("v1", WORLD), ("v2", edited)]:
            with sampling(central) as made, sampling(satellite) as taken:
                count = central.client.import_version(source, GRAPH, version).segments_count
                central.client.activate(GRAPH, version, force=True)  # v2 lacks some ways
            sizes[f"central: memory of the jobs for {version}"] = made.children
            sizes[f"satellite: memory of the jobs for {version}"] = taken.children
        ids = segment_ids(central, IDS)
        for server in servers:
            for first in range(0, len(ids), 100):
                server.client.segments(GRAPH, ids=ids[first : first + 100])
            sizes[f"{server.name}: memory after reads"] = private_bytes(server.process.pid)
        for server, folder in [(central, "files"), (central, "cache"), (satellite, "graphs")]:
            sizes[f"{server.name}: {folder}/ for a version"] = bytes_in(server.data / folder) // 2
    print(f"A version has {count:,} segments")
    for what, size in sorted(sizes.items()):
        print(f"{what}: {size / 1e6:.0f} MB, or {size / count:.0f} bytes a segment")


if __name__ == "__main__":
    main()
