"""A history in partitions on real worker processes."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from operator import attrgetter

import numpy as np
import pytest

from graphium.analysis import edge_lists
from graphium.analysis.cluster import WorkerLost, connected
from graphium.analysis.history import (
    Event,
    Op,
    TemporalGraph,
    analyse,
    analysers,
    read,
    read_onto,
    source,
    time_range,
)
from graphium.analysis.history.events import table_of
from graphium.analysis.history.files import EventFile
from graphium.analysis.history.ingestion import Attachment, Ingestion
from graphium.analysis.history.own_code import own_function
from graphium.analysis.history.partitions import Partitions
from graphium.analysis.history.router import Router, Shared, routing
from graphium.errors import Conflict, Gone, InvalidInput, NotFound
from tests.analysis.history.answers import printed, untimed
from tests.support.in_process import graphium
from tests.support.servers import eventually

CHAIN = "src,dst,time\n" + "".join(f"{n},{n + 1},{n}\n" for n in range(40))
OWN = "import os\ndef where(view):\n    return {'pid': os.getpid(), 'edges': len(view.src)}\n"


def random_events(chance):
    """Every op, with loops, keys, ties in time, and properties that only few events have."""
    events, rare = [], chance.uniform(0.02, 0.6)
    for op in chance.choice(list(Op), 70, p=[0.08, 0.06, 0.08, 0.6, 0.1, 0.08]).tolist():
        time, src, dst, key = chance.integers([12, 14, 14, 3]).tolist()
        properties = {
            name: int(chance.integers(3))
            for name in ("access_tow", "access_bkw", "street_type", "weight")
            if chance.random() < rare
        }
        event = Event(Op(op), time, src, None, properties | {"length_cm": 50 * dst})
        events.append(event if op < Op.ADD_EDGE else replace(event, dst=dst, key=key or None))
    return events


def members(view):
    """All that an own analyser can see."""
    arrays = view.names, view.keys, view.vertex_property("weight"), view.edge_property("weight")
    numbers = [each.tolist() for each in (view.src, view.dst, *view.arcs())]
    return view.vertex_count, view.edge_count, arrays, numbers, view.vertex_property("none")


def findings(view):
    return members(view), [analyser(view) for analyser in analysers.ANALYSERS.values()]


@contextmanager
def in_parts(scheduler, count):
    with connected(scheduler) as client:
        yield Router(Partitions(client, [f"part-{os.urandom(8).hex()}" for _ in range(count)]))


@pytest.mark.parametrize("seed", range(4))
def test_partitions_give_the_answers_of_one_process(scheduler, monkeypatch, seed):
    monkeypatch.setattr(analysers, "_TOLERANCE", 0.1)  # each round of PageRank is a round trip
    chance = np.random.default_rng(seed)
    events = random_events(chance)
    odd = Event("add_edge", 3, "text", "7", {"weight": 0.5}, key="k")  # it changes three types
    pieces = [events[:30], events[20:], [odd] * (seed % 2)]
    whole, windows = TemporalGraph(*pieces), [None, 3]
    with in_parts(scheduler, 1 + seed) as router:
        for number, piece in enumerate(pieces):
            router.add(number % 2, table_of(piece))
        graph = router.commit()
        assert graph.span.tolist() == whole.span.tolist()
        np.testing.assert_equal(tuple(graph.counts), tuple(whole.counts))
        assert untimed(analyse(graph, [8], windows)) == untimed(analyse(whole, [8], windows))
        for query in ((-1, [None]), (4 + seed, [windows[seed % 2]]), (11, windows)):
            expected = list(map(findings, whole.views(*query)))
            assert list(map(findings, graph.views(*query))) == expected


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_a_file_goes_to_the_workers_in_pieces(tmp_path, scheduler, monkeypatch, suffix):
    monkeypatch.setattr(edge_lists, "_BLOCK_CHARACTERS", 400)
    monkeypatch.setattr(source, "PIECE_ROWS", 20)
    rows = [
        {"src": n, "dst": n // 2, "time": n, "weight": "1.50", "late": n if n > 150 else None}
        for n in range(200)
    ]
    rows[-1] |= {"dst": "end", "weight": "heavy"}
    cells = [
        rows[0],
        *([str(cell or "") or "0" * (cell == 0) for cell in r.values()] for r in rows),
    ]
    lines = map(",".join, cells) if suffix == "csv" else map(json.dumps, rows)
    (path := tmp_path / f"a.{suffix}").write_text("\n".join(lines))
    with read_onto(scheduler, path) as graph:
        sizes = list(map(len, graph.partitions.all(attrgetter("graph.events"))))
        assert (sum(sizes), max(sizes) < 130) == (200, True)
        view, expected = next(graph.views(999, [None])), read(path).view(999)
        assert members(view) == members(expected)
        assert view.edge_property("late") == expected.edge_property("late")


def test_analyses_attach_to_a_running_ingestion(tmp_path, scheduler):
    (path := tmp_path / "a.csv").write_text("src,dst,time\n1,2,10\n")
    with connected(scheduler) as client:
        with routing(scheduler, "trips") as router:
            file = EventFile(path, None, grows=True)
            ingestion = Ingestion([file], 0.01, print, router)
            attached = Attachment(Shared(client, "trips"), 0.01, lambda note: ingestion.poll())
            attached.poll()
            live = attached.live()
            assert next(live) == [10]
            begun = next(attached.graph.views(99, [None]))

            path.write_text("src,dst,time\n1,2,10\n2,3,20\n3,4,3")
            ingestion.poll()
            assert next(live) == [20]
            assert [each["biggest"] for each in analyse(attached.graph, [10, 99])] == [2, 3]
            assert begun.dst.tolist() == [1]
            assert not len(file.events)
            events = next(attached.collect()).samples
            assert [sample.value for sample in events] == [0, 0, 0, 2, 0, 0]

            with pytest.raises(Conflict, match="running already"), routing(scheduler, "trips"):
                pass
            with pytest.raises(NotFound, match="These are: trips"):
                Shared(client, "trip")
        with pytest.raises(Gone, match="trips has ended"):
            next(live)


def test_the_commands_share_an_ingestion_and_an_own_analyser_runs_on_workers(tmp_path, scheduler):
    (tmp_path / "mine.py").write_text(OWN)
    (tmp_path / "a.csv").write_text(CHAIN)
    common = ["--json", "--scheduler", scheduler]
    command = ["history", tmp_path / "a.csv", "--live", "--share", "chain", *common]
    command += ["--analyser", "degree"]  # which needs no compiler
    with subprocess.Popen([sys.executable, "-m", "graphium.cli", *command], stdout=-1) as ingesting:
        try:
            assert json.loads(ingesting.stdout.readline())["total"] == 41
            options = ["--step", 13, "--analyser", f"{tmp_path}/mine.py:where", *common]
            answers = printed(graphium("history", "shared:chain", *options))
        finally:
            ingesting.terminate()
    assert ingesting.returncode == 0
    assert [answer["edges"] for answer in answers] == list(range(1, 41, 13))
    with connected(scheduler) as client:
        assert {each["pid"] for each in answers} <= set(client.run(os.getpid).values())


def test_a_failure_on_a_worker_is_told_as_it_would_be_here(tmp_path, scheduler):
    (tmp_path / "mine.py").write_text("def broken(view):\n    return view.edge_property(5)\n")
    graph = TemporalGraph([Event("add_edge", 1, 1, 2)])
    with pytest.raises(InvalidInput, match=r"your analyser failed at .*worker failed: TypeError"):
        list(analyse(graph, [500], [None], own_function(f"{tmp_path}/mine.py:broken"), scheduler))
    with pytest.raises(InvalidInput, match="length needs roads"):
        list(analyse(graph, [500], [None], "length", scheduler))


def test_a_lost_worker_gives_an_error_and_never_a_part_of_the_answer(tmp_path, scheduler):
    (tmp_path / "mine.py").write_text(OWN)
    (tmp_path / "a.csv").write_text(CHAIN)
    with routing(scheduler, "lost") as router, connected(scheduler) as client:
        ingestion = Ingestion([EventFile(tmp_path / "a.csv", None, True)], 0.01, print, router)
        ingestion.poll()
        answers = analyse(ingestion.graph, time_range(0, 39, 1))
        assert next(answers)["biggest"] == 2
        before = client.run(os.getpid)
        os.kill(min(before.values()), signal.SIGKILL)
        (tmp_path / "a.csv").write_text(CHAIN + "7,9,50\n")
        own = analyse(ingestion.graph, [9], [None], own_function(f"{tmp_path}/mine.py:where"))
        for attempt in (
            answers.__next__,
            ingestion.poll,
            own.__next__,
            lambda: Shared(client, "lost").graph(),
        ):
            with pytest.raises(WorkerLost, match=r"worker was lost .* start again"):
                attempt()
        # Its nanny replaces the worker, which other tests need.
        eventually(lambda: len(client.nthreads().keys() - before) == 1)
