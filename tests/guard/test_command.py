import json
import random
import subprocess
import sys
import time

import pytest

from memfront import guard
from memfront.core.errors import InputError
from memfront.guard.analysis import tables as analysis
from memfront.guard.studies import defaults, store
from memfront.guard.tasks import standins

CAPITALS = standins.CAPITALS | {city: land for land, city in standins.CAPITALS.items()}


def trusting(asked, choice):
    """A model that knows its capitals, unless it is told to use only an empty block."""
    prompt = asked["messages"][-1]["content"]
    known = next((v for k, v in CAPITALS.items() if k in prompt), "nothing")
    return "Answer: " + ("unknown" if "ONLY" in prompt else known)


@pytest.fixture
def run(cli, mock, tmp_path):
    mock.say = trusting

    def command(*more, source="recall", out="out", model=("--model", "m")):
        served = ["--base-url", mock.url, "--out", tmp_path / out]
        return cli("guard", "run", source, *model, *served, *more)

    return command


def test_a_run_announces_its_calls_and_ends_with_advice(run, mock, tmp_path):
    done = run("--limit", 12)
    assert "120 calls" in done.out.splitlines()[0] and len(mock.calls) == 120
    assert "M0 = M2G = M2Q = M3G = M3Q = M4G = M4Q" in done.out.splitlines()[1]
    assert "Use M0" in done.out.splitlines()[-1] and "Avoid M2, M3, M4, B1" in done.out
    assert (tmp_path / "out/pareto.png").read_bytes().startswith(b"\x89PNG")
    assert run("--limit", 12, "--dry-run", out="dry").code == 0
    assert len(mock.calls) == 120 and not (tmp_path / "dry").exists()


def test_a_run_resumes_and_extends_without_repeating(run, mock, tmp_path, no_figures):
    small = ("--limit", 3, "--strategies", "m0,m3", "--json")
    first = run(*small)
    path = tmp_path / "out/samples.jsonl"
    path.write_bytes(path.read_bytes()[:-20])  # as a kill in mid-write leaves it
    assert len(store.read(path)) == 5
    assert run(*small).out == first.out and len(mock.calls) == 7
    assert run("--limit", 4, "--strategies", "M0,M3,M3G").code == 0 and len(mock.calls) == 9
    assert len(guard.rescore(path)) == 12
    with store.locked(tmp_path / "out/plan.json"):
        assert "another run is writing" in run(*small).err


def test_a_failing_server_loses_no_finished_sample(run, mock, tmp_path):
    mock.respond = lambda asked: mock.complete(asked) if len(mock.calls) < 5 else (404, "gone")
    assert run("--strategies", "M0", "--concurrency", 1).code == 1
    assert len(store.read(tmp_path / "out/samples.jsonl")) == 4


def test_a_corrected_key_is_rescored_without_a_call(run, mock, tmp_path, no_figures):
    source = tmp_path / "mine.csv"
    for key, right in (("Lyon", False), ("Paris", True)):
        source.write_text(f"question,expected\nThe capital of France?,{key}\n")
        assert run("--strategies", "M0", source=source).code == 0
        assert list(guard.rescore(tmp_path / "out").correct) == [right]
    assert len(mock.calls) == 1


def test_the_paper_profile_and_the_cross_model_table(run, cli, mock, tmp_path, no_figures):
    small = ("--limit", 8, "--strategies", "M0,M3,M3G", "--samples", 2, "--json")
    four = run("--profile", "paper", *small, model=())
    assert {call["model"] for call in mock.calls} == set(defaults.PAPER_MODELS)
    assert run(*small, out="fifth").code == 0
    mock.calls.clear()
    for stored in ("out", "out/samples.jsonl", "out/scores.csv"):
        assert cli("guard", "rescore", tmp_path / stored, "--json").out == four.out
    merged = json.loads(cli("guard", "rescore", *sorted(tmp_path.iterdir()), "--json").out)
    row = next(row for row in merged["across_models"] if row["contrast"] == "M3 - M0")
    assert (row["negative"], row["median"], row["p"], mock.calls) == (5, -1.0, 0.0625, [])
    assert "--base-url" in cli("guard", "run", "recall", "--profile", "paper").err


def test_code_needs_leave_before_any_call(run, mock, no_figures):
    refused = run("--limit", 1, source="code")
    assert (refused.code, mock.calls) == (2, []) and "--allow-code" in refused.err


@pytest.mark.parametrize(
    "flags", [("--strategies", "M9"), ("--temperature", "nan"), ("--samples", 0), ("--timeout", 0)]
)
def test_bad_flags(run, mock, flags):
    assert (run(*flags).code, mock.calls) == (2, [])


def test_the_sample_file(root, cli):
    path = root / "examples/guard/problems.csv"
    peak, ferry, metal, crates = guard.read_problems(path)
    assert (peak.structure_kind, peak.aliases) == ("none", ("Everest", "Chomolungma"))
    assert ferry.structure_kind == "facts" and ferry.question.startswith(ferry.constraints[0])
    assert (metal.expected, metal.constraints[1]) == ("B", "B. copper")
    assert guard.is_correct("1250", crates)
    rendered = json.loads(cli("guard", "render", path, "--strategy", "m3", "--json").out)
    assert rendered[1]["prompt"] == guard.GuardedMemory("M3").render(ferry)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("question,expected\nWho?,\n", "line 2: 'expected' is missing"),
        ("id,question,answer\n1,Who?,a\n1,Why?,b\n", "line 3: the id '1' is used twice"),
        ("question,expected,options\nWho?,z,x|y\n", "line 2: 'expected' is 'z'"),
        ("question,expected,options\nWho?,A,B|A\n", "line 2: 'expected' is 'A'"),
        ("question,expected,structure kind\nWho?,a,odd\n", "line 2: unknown structure kind"),
    ],
)
def test_bad_problems_name_their_line(tmp_path, content, cause):
    (path := tmp_path / "bad.csv").write_text(content)
    with pytest.raises(InputError, match=cause):
        guard.read_problems(path)


def test_other_peoples_samples_and_newer_formats(root, tmp_path):
    path = root / "examples/guard/samples.csv"
    table = analysis.selectors(guard.rescore(path)).set_index("selector")
    assert (table.accuracy["first"], table.accuracy["oracle"]) == (0.5, 1.0)
    (other := tmp_path / "other.csv").write_text(path.read_text().replace("Answer: ", "Answer:"))
    with pytest.raises(InputError, match="already filed"):
        guard.rescore(path, other)
    (newer := tmp_path / "newer.jsonl").write_text('{"format_version": 3}\n')
    with pytest.raises(InputError, match="format version 3"):
        guard.rescore(newer)


def test_solve_reads_text_and_rows(root, cli, tmp_path):
    path = root / "examples/guard/puzzle.txt"
    (one,) = json.loads(cli("guard", "solve", path, "--json").out)
    assert (one["status"], one["rows"][0]) == ("unique", ["1", "Kavi", "dinghy", "dried figs"])
    rows = [{"id": 7, "puzzle": path.read_text()}, {"id": "x", "puzzle": "Eh?"}]
    (many := tmp_path / "many.jsonl").write_text("\n".join(map(json.dumps, rows)))
    solved = json.loads(cli("guard", "solve", many, "--json").out)
    assert [(s["id"], s["status"]) for s in solved] == [(7, "unique"), ("x", "unparsed")]


@pytest.mark.parametrize("task", defaults.TASKS)
def test_benchmarks_load_with_their_structure_kinds(shared, task):
    kinds = {"zebralogic_small": "constraints", "gsm_hard": "quantities", "arc": "options"}
    problems = guard.load_task(task, None, shared / "datasets")
    assert {p.structure_kind for p in problems} == {
        (kinds | {"hotpot_qa": "facts"}).get(task, "none")
    }
    assert all(item in p.question for p in problems for item in p.constraints)
    for problem in [] if task == "humaneval" else problems:
        assert guard.is_correct(guard.extract_answer(f"Answer: {problem.expected}"), problem)


@pytest.mark.slow
def test_ten_kills_lose_nothing(run, mock, tmp_path):
    flags = ["--limit", "12", "--concurrency", "1", "--json"]
    whole = run(*flags, out="whole").out
    mock.calls.clear()
    mock.say = lambda *asked: time.sleep(0.02) or trusting(*asked)
    command = [sys.executable, "-m", "memfront", "guard", "run", "recall", "--model", "m"]
    command += ["--base-url", mock.url, "--out", str(tmp_path / "out"), *flags]
    source = random.Random(0)
    for _ in range(10):
        goal = len(mock.calls) + source.randint(1, 10)
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            while len(mock.calls) < goal and process.poll() is None:
                time.sleep(source.random() / 50)
            process.kill()
    path = tmp_path / "out/samples.jsonl"
    stored, before = len(store.read(path)), len(mock.calls)
    assert run(*flags).out == whole
    assert stored > 10 and len(mock.calls) - before == 120 - stored


@pytest.mark.parametrize("command", ["run", "rescore"])
def test_nothing_is_written_over_an_input_or_among_other_files(cli, mock, tmp_path, command):
    (source := tmp_path / "rules.csv").write_text("question,expected,text\nWho?,Ann,Answer: Ann")
    (tmp_path / "report.html").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    served = ["--model", "m", "--base-url", mock.url] if command == "run" else []
    done = cli("guard", command, source, "--out", tmp_path, *served)
    assert done.code == 2 and not mock.calls
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
