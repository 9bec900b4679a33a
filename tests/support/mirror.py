"""A web server on loopback that offers OSM files and a replication feed."""

import gzip
import os
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import osmium

from tests.support.maps import save_opl


class Mirror:
    def __init__(self, folder):
        self.folder, self.url = folder, None
        self.served = []
        """The path and status of each request."""
        self.logins = set()
        self.before_reply = lambda path: None
        self.gzip_layers = None
        """If set, .gz files come with `Content-Encoding: gzip`, and are packed this often."""
        self._clock = 1_700_000_000

    def offer(self, name, opl, time=None, sequence=None, box=None):
        """Save a file whose header has a day of 2026 such as "03-01", and a place in the feed."""
        header = osmium.io.Header()
        if time:
            header.set("osmosis_replication_timestamp", f"2026-{time}T00:00:00Z")
        if sequence is not None:
            header.set("osmosis_replication_base_url", f"{self.url}/feed")
            header.set("osmosis_replication_sequence_number", str(sequence))
        if box:
            header.add_box(osmium.osm.Box(*box))
        with osmium.SimpleWriter(self.folder / name, header=header, overwrite=True) as writer:
            osmium.apply(osmium.io.FileBuffer(opl.encode(), "opl"), writer)
        self._clock += 60  # Last-Modified counts whole seconds
        os.utime(self.folder / name, (self._clock, self._clock))
        return f"{self.url}/{name}"

    def change(self, sequence, time, opl, hour=0):
        """Add a change to the feed, and return its file."""
        path = self.folder / "feed" / "000" / "000" / f"{sequence:03}.osc.gz"
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(opl, bytes):
            path.write_bytes(opl)
        else:
            save_opl(path, opl)
        day = time if len(time) > 5 else f"2026-{time}"
        state = f"sequenceNumber={sequence}\ntimestamp={day}T{hour:02}\\:00\\:00Z\n"
        path.with_name(f"{sequence:03}.state.txt").write_text(state)
        (self.folder / "feed" / "state.txt").write_text(state)
        return path


@contextmanager
def serving(folder):
    mirror = Mirror(folder)

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            mirror.logins.add(self.headers["Authorization"])
            mirror.before_reply(self.path)
            if not (mirror.gzip_layers and self.path.endswith(".gz")):
                return super().do_GET()
            body = (folder / self.path[1:]).read_bytes()
            self.send_response(200)
            self.send_header("Content-Encoding", "gzip")
            self.end_headers()
            return self.wfile.write(gzip.compress(body) if mirror.gzip_layers == 2 else body)

        def log_request(self, code, size=None):
            mirror.served.append((self.path, int(code)))

        def log_message(self, *arguments):
            pass

    folder.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        mirror.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield mirror
        finally:
            server.shutdown()
