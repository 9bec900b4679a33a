"""The child processes that compare a version before its first publication."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from graphium import errors
from tests.support.checked_towns import MAPS, forced, start
from tests.support.launchers import command, only_large_parts
from tests.support.servers import eventually


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("maps")
    return {name: town.write(folder / f"{name}.osm") for name, town in MAPS.items()}


@pytest.fixture(scope="module")
def forking(shared_site):
    return shared_site.central("forking", command=command(only_large_parts, "central"))


def test_the_import_leaves_nothing_for_admission_to_compute(forking, graph, files):
    server = forking
    client = start(server, graph, files, "grown")
    spent = psutil.Process(server.process.pid).cpu_times().children_user
    assessment = client.check(graph, "grown")
    client.publish(graph, "grown")
    assert psutil.Process(server.process.pid).cpu_times().children_user == spent
    assert (assessment.against, assessment.changes.added, assessment.failures) == ("town", 1, [])


def test_an_activation_during_the_comparison_is_noticed(forking, graph, files):
    server = forking
    client = start(server, graph, files, "grown")
    client.import_version(files["town"], graph, "again")
    client.publish(graph, "grown")
    client.set_thresholds(graph, roads_gone=9)
    with ThreadPoolExecutor() as pool:
        publishing = pool.submit(client.publish, graph, "again")
        (worker,) = eventually(server.children)
        worker.suspend()
        client.activate(graph, "grown")
        worker.resume()
        with pytest.raises(errors.Unprocessable, match="against grown"):
            publishing.result()


def test_a_comparison_that_is_killed_loses_neither_the_import_nor_the_checks(forking, graph, files):
    server = forking
    client = start(server, graph, files)

    def kill_a_worker(once):
        def kill():
            for worker in server.children():
                with suppress(psutil.Error):
                    if once(worker):
                        worker.kill()
                        return True
            return False

        eventually(kill)

    def compares(worker):
        return bool(server.http.get(f"metadata/graphs/{graph}/versions/cut").is_success)

    with ThreadPoolExecutor() as pool:
        importing = pool.submit(client.import_version, files["cut"], graph, "cut")
        kill_a_worker(compares)
        assert importing.result().state == "INITIAL"
        assert "was not compared" in server.log.read_text()

        publishing = pool.submit(client.publish, graph, "cut")
        kill_a_worker(bool)
        with pytest.raises(errors.Unavailable, match="the checks could not run"):
            publishing.result()

        publishing = pool.submit(client.publish, graph, "cut", force=True)
        kill_a_worker(bool)
        publishing.result()
    assert "could not run" in forced(client, graph)[0].detail
