import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from memfront.guard.analysis import summary


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.calls.append(asked)
        self.server.authorisations.append(self.headers["Authorization"])
        self.server.last = self
        status, body = self.server.respond(asked)
        content = body.encode() if isinstance(body, str) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def do_GET(self):
        content = json.dumps(self.server.pages.get(self.path)).encode()
        self.send_response(200 if self.path in self.server.pages else 404)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class Mock(ThreadingHTTPServer):
    """A chat server on loopback. Replace `say` for other replies, or `respond` for faults."""

    most_choices, window = 99, 10**9

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.calls, self.authorisations, self.pages = [], [], {}

    def say(self, asked, choice):
        return f"Answer: {asked['seed'] + choice}"

    def complete(self, asked):
        count = min(asked.get("n", 1), self.most_choices)
        texts = [self.say(asked, choice) for choice in range(count)]
        read = min(sum(len(m["content"].split()) for m in asked["messages"]), self.window)
        return 200, {
            "choices": [{"message": {"content": t}, "finish_reason": "stop"} for t in texts],
            "usage": {
                "prompt_tokens": read,
                "completion_tokens": len(" ".join(texts).split()) + count,
            },
        }

    respond = complete

    def handle_error(self, *_):
        pass  # a client that timed out, or was killed, has hung up


@pytest.fixture
def mock(monkeypatch):
    monkeypatch.setattr("memfront.guard.backends.connection.FIRST_WAIT", 0.001)
    with Mock() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(summary, "FIGURES", {})
