"""Writes the files that a release stores, and what its commands answer from them.

Each folder that is named after a commit holds what that commit gave. Never edit one. To add a later
release, run `python tests/released/record.py COMMIT` with its library.
"""

import contextlib
import io
import json
import shlex
import shutil
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from memfront.cli import main

HERE = Path(__file__).parent

STUDY = "guard run inputs/problems.csv --strategies M0,M3,M3G --samples 2 --max-tokens 16"
SERVED = STUDY + " --model mock --out served --base-url"
LOCAL = "guard run inputs/problems.csv --strategies M0,M2 --limit 2 --max-tokens 12 --out study"
TEMPLATED = (
    "guard run inputs/problems.csv --strategies M0,inputs/terse.txt --system '' --no-examples"
    " --samples 2 --max-tokens 16 --model mock --out templated --base-url"
)
EVALUATION = "memory eval dates inputs/other_dates.jsonl --shots 2 --store store"
SMALL = "--profile smoke --gates 300 --steps 4"
# Each writes what its last word names.
WRITERS = [
    LOCAL,
    f"memory add inputs/dates.jsonl {SMALL} --store store",
    f"memory add inputs/tickets.csv {SMALL} --store store",
    f"memory run {SMALL} --tasks words,mc --train-per-task 4 --eval-per-task 2"
    " --controls composition,off_topic --control-rows 2 --out run",
]
# Each gives the same answer as it did, from the files that were written then.
READERS = [
    "guard rescore study served",
    "guard rescore served/scores.csv",
    "memory list --store store",
    "memory ask 'My parcel has not arrived.' --no-abstain --max-new-tokens 4 --store store",
    "memory ask 'Write 3 May 2021 in ISO form.' --use dates --use tickets --max-new-tokens 4"
    " --store store",
    "memory list --store run/store",
    "guard render inputs/problems.csv --strategy all",
    "guard solve inputs/puzzle.txt",
    "support trace 'A=A+3; B%5=2; B=B-A'",
    "parity score inputs/dot_product.ir",
    "guard show served",
    "guard show study --chat --rule contains",
    "guard rescore templated --rule paper --baseline terse",
    "guard render inputs/problems.csv --strategy inputs/terse.txt,M3 --prompts paper --chat",
    EVALUATION,
]


def output(command):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        status = main(shlex.split(command))
    assert status == 0, command
    return out.getvalue()


def answer(command):
    return json.loads(output(command + " --json"))


class _Chat(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append(asked)
        texts = ["Answer: Corfu", "It is B.\nAnswer: B", "Answer: 1250"][: asked.get("n", 1)]
        words = sum(len(message["content"].split()) for message in asked["messages"])
        reply = {
            "choices": [{"message": {"content": t}, "finish_reason": "stop"} for t in texts],
            "usage": {"prompt_tokens": words, "completion_tokens": 3 * len(texts)},
        }
        content = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def server():
    """A chat server on loopback. Gives its address, and the requests that it has had."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Chat) as mock:
        mock.asked = []
        threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{mock.server_port}/v1", mock.asked
        finally:
            mock.shutdown()


def record(release):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copytree(HERE / "inputs", "inputs")
        for command in WRITERS:
            output(command)
        with server() as (address, _):
            output(f"{SERVED} {address}")
            output(f"{TEMPLATED} {address}")
        answers = {command: answer(command) for command in READERS}
        unwanted = shutil.ignore_patterns("*.png", "*.svg", "*.html", "*.lock")
        for name in ("study", "served", "templated", "store", "run"):
            shutil.copytree(name, release / "files" / name, ignore=unwanted)
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in answers.items()]
    (release / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


if __name__ == "__main__":
    record(HERE / sys.argv[1])
