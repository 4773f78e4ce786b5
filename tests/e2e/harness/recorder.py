"""What the real kube-scheduler offers to an extender."""

from __future__ import annotations

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Recorder(BaseHTTPRequestHandler):
    """An extender that notes the nodes that it is offered, and refuses them all."""

    def do_POST(self) -> None:
        call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.offered[call["Pod"]["metadata"]["name"]] = set(call["NodeNames"])
        refused = dict.fromkeys(call["NodeNames"], "recorded")
        body = json.dumps({"NodeNames": [], "FailedAndUnresolvableNodes": refused}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def recording() -> Iterator[ThreadingHTTPServer]:
    """Its `offered` has the nodes by pod, and its `extender` is for kube-scheduler's list."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as server:
        server.offered = {}
        url = f"http://127.0.0.1:{server.server_port}"
        server.extender = {"urlPrefix": url, "filterVerb": "f", "nodeCacheCapable": True}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
