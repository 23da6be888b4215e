"""What a release promises, described through public names and the command line alone.

Each folder that is named after a commit holds what that commit gave. Never edit one. To pin a
later release, add its new commands below, and run `python tests/released/record.py COMMIT` with
its library.
"""

import contextlib
import csv
import inspect
import io
import json
import re
import shlex
import shutil
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from pathlib import Path

from memfront.cli import main

HERE = Path(__file__).parent
PACKAGES = ["", ".cli", ".report", ".support", ".parity", ".memory", ".guard"]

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
# Each keeps its keys, and its files keep their names, columns and keys.
COMMANDS = [
    *WRITERS,
    STUDY + " --dry-run",
    EVALUATION,
    "guard show study",
    "guard rescore inputs/samples.csv --out rescored",
    "support run --modulus 7 --eval_examples 8 --variant_name main_mod7 --output_dir runs/one",
    "support analyze runs --out analysis",
    "parity build isd --task tier3 --knob 1 -o isd.ir",
    "parity score isd.ir --task tier3",
    "parity profile isd.ir",
    "parity adjudicate isd.ir --band 20 --key audit -o entry.json",
    "parity optimize inputs/dot_product.ir -o better.ir",
    "parity frontier --task tier1 -o points.csv",
    "parity search --accuracy 0.2 --secrets 16",
    "reproduce --profile smoke --only 12_ --out report",
    "cache",
]


def output(command):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        status = main(shlex.split(command))
    assert status == 0 or "adjudicate" in command, command
    return out.getvalue()


def answer(command):
    return json.loads(output(command + " --json"))


def flags(command=""):
    """Each command's flags, and whether they take a value, as its help lists them."""
    text = output(f"{command} --help")
    found = {command: {}}
    for names, value in re.findall(r"^  ((?:-[\w-]+(?:, | / )?)+)( [^\s])?", text, re.M):
        found[command] |= dict.fromkeys(re.split(", | / ", names), bool(value))
    for name in re.findall(r"^  (\w+)", text.partition("Commands:")[2], re.M):
        found |= flags(f"{command} {name}".strip())
    return found


def surface():
    """Every public name, with its parameters if it is called, and its members."""
    found = {}
    for package in PACKAGES:
        _describe(f"memfront{package}", import_module(f"memfront{package}"), found)
    return found


def _is_ours(item):
    return str(getattr(item, "__module__", "")).startswith("memfront")


def _describe(name, item, found):
    found[name] = _parameters(item) if callable(item) and _is_ours(item) else None
    if inspect.ismodule(item):
        foreign = [n for n, v in vars(item).items() if inspect.ismodule(v) or callable(v)]
        own = [n for n in foreign if getattr(vars(item)[n], "__module__", "") == item.__name__]
        for member in getattr(item, "__all__", [n for n in own if not n.startswith("_")]):
            _describe(f"{name}.{member}", getattr(item, member), found)
    elif inspect.isclass(item) and _is_ours(item):
        for member, value in _members(item).items():
            _describe(f"{name}.{member}", value, found)
    elif isinstance(item, dict | tuple):
        found |= {f"{name}[{key}]": None for key in item if isinstance(key, str)}


def _members(kind):
    ours = [base for base in kind.__mro__ if _is_ours(base)]
    names = {name for base in ours for name in [*vars(base), *inspect.get_annotations(base)]}
    public = sorted(name for name in names if not name.startswith("_"))
    return {n: v if inspect.isroutine(v := getattr(kind, n, None)) else None for n in public}


def _parameters(item):
    """Each parameter's name, kind and default; a default that is no literal is only `...`."""

    def default(parameter):
        if parameter.default is parameter.empty:
            return None
        literal = isinstance(parameter.default, int | float | str | None)
        return repr(parameter.default) if literal else "..."

    try:
        parameters = inspect.signature(item).parameters.values()
    except (TypeError, ValueError):
        return None
    return [f"{p.name} {p.kind.name} {default(p) or ''}".strip() for p in parameters]


def keys(value, prefix=""):
    """The paths to a JSON value's keys, with lists folded together."""
    if isinstance(value, list):
        return {path for item in value for path in keys(item, prefix)}
    if not isinstance(value, dict):
        return set()
    # Below these, the keys are data: the names of libraries, papers, verdicts and notebooks.
    data = ("versions", "papers", "claims", "headline", "notebooks", "environment")
    below = (keys(item, f"{prefix}{key}.") for key, item in value.items() if key not in data)
    return {prefix + key for key in value}.union(*below)


def shapes():
    """Run every command here. Gives the keys that each prints, and the layout of each file."""
    found = {command: sorted(keys(answer(command))) for command in COMMANDS}
    for path in sorted(Path().rglob("[!.]*")):
        name = path.as_posix()
        # `tables` has a notebook's own tables; its figures and measurements change with it.
        if not path.is_file() or re.search(r"^inputs/|^report/.*(support|\.css)|\.lock$", name):
            continue
        if path.suffix == ".csv":
            found[name] = next(csv.reader(path.read_text("utf-8").splitlines()), [])
        elif path.suffix in (".json", ".jsonl"):
            text = path.read_text("utf-8")
            found[name] = sorted(
                keys(json.loads(text if path.suffix == ".json" else text.split("\n")[0]))
            )
        else:
            found[name] = []
    return found


def tables():
    """The columns of each committed table."""
    found = sorted(HERE.parents[1].glob("data/results/*.csv"))
    return {path.stem: next(csv.reader(path.read_text("utf-8").splitlines())) for path in found}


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
        pinned = {"surface": surface(), "flags": flags(), "shapes": shapes(), "tables": tables()}
        with server() as (address, _):
            output(f"{SERVED} {address}")
            output(f"{TEMPLATED} {address}")
        pinned["answers"] = {command: answer(command) for command in READERS}
        unwanted = shutil.ignore_patterns("*.png", "*.svg", "*.html", "*.lock")
        for name in ("study", "served", "templated", "store", "run"):
            shutil.copytree(name, release / "files" / name, ignore=unwanted)
    for name, entries in pinned.items():
        lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items()]
        (release / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


if __name__ == "__main__":
    record(HERE / sys.argv[1])
