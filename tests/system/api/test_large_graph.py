"""A rollout of 880,000 segments, during which both servers keep answering."""

from concurrent.futures import ThreadPoolExecutor, wait

from tests.support.needs import real_data


def test_world_mix_goes_through_a_rollout(site, graph, towns):
    source, central = real_data("osm/world-mix.osm.pbf"), site.central()
    central.client.import_version(towns["v1"], graph, "town")
    central.client.activate(graph, "town")
    (satellite,) = site.satellites("north", graph=graph)
    servers, seen = [central, satellite], []

    def roll_out():
        metadata = central.client.import_version(source, graph, "world")
        central.client.activate(graph, "world", force=True)
        return metadata

    with ThreadPoolExecutor() as threads:
        rollout = threads.submit(roll_out)
        while not wait([rollout], timeout=0.05).done:
            seen += [server.current(graph) for server in servers]
    seen += [server.current(graph) for server in servers]

    assert rollout.result().segments_count > 870_000
    assert len(seen) > 20
    assert seen == sorted(seen)
    assert set(seen) == {"town", "world"}
    andorra = "1.4,42.4,1.8,42.7"
    bodies = [server.read(graph, bbox=andorra).content for server in servers]
    assert len(bodies[0]) > 1_000_000
    assert len(set(bodies)) == 1
