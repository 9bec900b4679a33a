"""A REST feed, and Kafka on librdkafka's mock cluster. Both listen on loopback."""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest
from confluent_kafka import Producer

from graphium.analysis.history import Event, analyse, read
from graphium.analysis.history.ingestion import Ingestion
from graphium.analysis.history.sources import opened
from graphium.errors import InvalidInput, Unreachable
from graphium.util.progress import silent
from tests.support.servers import clean_environment, eventually


def edge(src, dst, time):
    return {"src": src, "dst": dst, "time": time}


@pytest.fixture
def feed():
    """Serves `feed.pages`: by path a status, or a body and perhaps a Link header."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append((self.path, self.headers["Authorization"]))
            page = server.pages.get(self.path.partition("?")[0], 404)
            body, link = page if isinstance(page, tuple) else (page, "")
            self.send_response(page if isinstance(page, int) else 200)
            self.send_header("Link", link)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages, server.asked = {}, []
        server.url = f"http://user:hush@127.0.0.1:{server.server_port}/events"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


@contextmanager
def ingesting(address, note):
    with opened([address], None, True, silent) as sources:
        ingestion = Ingestion(sources, 0.01, note)
        ingestion.poll()
        yield ingestion


def test_a_feed_is_paged_and_each_record_is_taken_once(feed):
    feed.pages = {
        "/events": {"events": [edge(1, 2, 10)], "next": "second"},
        "/second": ([edge(1, 2, 10), edge(2, 3, 20)], '</third>; rel="next"'),
        "/third": b'{"src":3,"dst":4,"time":30}\n{"src":4,"dst":5,"time":5}\n',
    }
    with ingesting(feed.url + "?after={since}", print) as ingestion:
        graph = ingestion.graph
        ingestion.poll()
        assert ingestion.graph is graph
    assert graph.events["time"].to_pylist() == [10, 20, 30, 5]
    assert [path for path, _ in feed.asked][::3] == ["/events?after=0", "/events?after=30"]
    assert {account for _, account in feed.asked} == {"Basic dXNlcjpodXNo"}


def test_a_feed_in_seconds_is_asked_in_seconds_and_keeps_to_them(feed):
    feed.pages["/events"] = [edge(1, 2, 1_700_000_000)]
    with ingesting(feed.url + "?after={since}", print) as ingestion:
        assert ingestion.graph.times.tolist() == [1_700_000_000_000]
        feed.pages["/events"] = [edge(2, 3, 1_700_000_001_000)]
        with pytest.raises(InvalidInput, match="--time-unit"):
            ingestion.poll()
    assert feed.asked[-1][0] == "/events?after=1700000000"


def test_views_ahead_of_a_feed_wait_also_through_an_outage(feed):
    feed.pages["/events"], notes = [edge(1, 2, 10)], []

    def note(text):
        notes.append(text)
        feed.pages["/events"] = 503 if len(notes) == 1 else [edge(2, 3, 15), edge(3, 4, 30)]

    with ingesting(feed.url, note) as ingestion:
        runs = [list(analyse(ingestion.graph, run)) for run in ingestion.reaching([10, 20, 30])]
        metrics = {metric.name: metric.samples[0].value for metric in ingestion.collect()}
    assert [[answer["biggest"] for answer in run] for run in runs] == [[2], [3, 4]]
    assert "waiting for events up to 1970-01-01T00:00:00.020Z" in notes[0]
    assert notes[1].endswith("/events answered 503 Service Unavailable; trying again")
    assert metrics["graphium_history_poll_failures"] == 1


@pytest.mark.parametrize(
    ("page", "kind", "message"),
    [
        (401, Unreachable, "answered 401"),
        ([edge(1, 2, 3), edge(1, None, 3)], InvalidInput, "item 2: add_edge needs a dst"),
        (b'[{"src":1,"d', InvalidInput, "line 1, offset 12: it is cut short"),
        ({"events": [edge(1, 2, 3)], "next": "https://{own}/"}, InvalidInput, "another server"),
    ],
)
def test_a_bad_feed_is_refused_without_its_secrets(feed, page, kind, message):
    if isinstance(page, dict):  # this very server, by another scheme
        page = page | {"next": page["next"].format(own=f"127.0.0.1:{feed.server_port}")}
    feed.pages["/events"] = page
    with pytest.raises(kind, match=message) as refusal:
        read(feed.url + "?token=hush")
    assert "hush" not in str(refusal.value)


@pytest.fixture(scope="module")
def kafka():
    """The mock cluster lives in its producer. It speaks the protocol, and stores nothing."""
    producer = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    (broker,) = producer.list_topics(timeout=60).brokers.values()
    assert broker.host == "127.0.0.1"

    def send(topic, *values):
        for number, value in enumerate(values):
            text = value if isinstance(value, str) else json.dumps(value)
            producer.produce(topic, text, partition=number % 3)
        assert producer.flush(60) == 0
        return f"kafka://127.0.0.1:{broker.port}/{topic}"

    return send


def test_a_topic_is_read_whole_from_all_its_partitions(kafka):
    address = kafka("chain", *(f"{n} {n + 1}" for n in range(2000)))
    graph = read(address, parser=lambda text: Event("add_edge", text.split()[0], *text.split()))
    assert [answer["biggest"] for answer in analyse(graph, [0, 1999])] == [2, 2001]


def test_a_malformed_message_is_refused_with_its_offset(kafka):
    address = kafka("broken", *[edge(1, 2, 3)] * 4, '{"src":')
    with pytest.raises(InvalidInput, match="broken: partition 1, offset 1: it is cut short"):
        read(address)


def test_kafkas_settings_come_from_a_file(kafka, tmp_path, monkeypatch):
    (tmp_path / "settings").write_text("# ours\nsecurity.protocol = nonsense\n")
    monkeypatch.setenv("GRAPHIUM_KAFKA_CONFIG", str(tmp_path / "settings"))
    with pytest.raises(InvalidInput, match=r"security\.protocol"):
        read(kafka("any"))


def test_the_command_follows_a_topic_live_and_shows_its_ingestion(kafka):
    address = kafka("live", edge(1, 2, 1000))
    options = ["--live", "--json", "--every", "50", "--metrics", "0", "--analyser", "degree"]
    with subprocess.Popen(
        [sys.executable, "-m", "graphium.cli", "history", address, *options],
        env=clean_environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            metrics, found = process.stderr.readline().split()[-1], []
            assert metrics.startswith("http://127.0.0.1:")
            for event in (edge(2, 3, 2000), edge(3, 4, 500), None):
                answer = json.loads(process.stdout.readline())
                found.append((answer["time"], answer["total"]))
                kafka("live", *[event] * bool(event))
            counted = 'graphium_history_events_total{op="add_edge"} 3.0'
            eventually(lambda: counted in httpx.get(metrics, trust_env=False).text)
        finally:
            process.terminate()
    assert found == [(1000, 2), (2000, 3), (2000, 4)]
    assert process.returncode == 0
