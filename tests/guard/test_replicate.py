"""The manual's way from a reader's server to a report, with mocks that guess or that know."""

import json
import random
import re
import shlex
import shutil

import pandas as pd
import pytest

from memfront import guard
from memfront.core import files
from memfront.guard.studies import placebo
from memfront.report import ledger


@pytest.fixture
def data(tmp_path):
    """Made-up rows in the benchmarks' layouts."""
    rows = {
        "trivia_qa/validation": lambda n: {
            "question": f"What is riddle {n}?",
            "answer": {"value": f"key{n}x", "aliases": []},
        },
        "gsm_hard/train": lambda n: {
            "input": f"I had {n} figs. I got 1 fig. Total?",
            "target": n + 1,
        },
        "arc_challenge/validation": lambda n: {
            "id": f"arc{n}",
            "question": f"Which is choice {n}?",
            "choices": {"label": [*"ABCD"], "text": ["w", "x", "y", "z"]},
            "answerKey": "ABCD"[n % 4],
        },
        "hotpot_qa/validation": lambda n: {
            "id": f"hop{n}",
            "question": f"Where is hop {n}?",
            "answer": f"town{n}x",
            "context": {"title": ["T"], "sentences": [["Ann is here.", "Bo is there."]]},
            "supporting_facts": {"title": ["T", "T"], "sent_id": [0, 1]},
        },
        "zebralogic/test": lambda n: {"id": n, "size": "2*2", "puzzle": guard.make_puzzle(2, 2, n)},
    }
    for name, row in rows.items():
        lines = [json.dumps(row(n)) for n in range(330 if "trivia" in name else 30)]
        files.write_text(tmp_path / f"data/{name}.jsonl", "\n".join(lines))
    return tmp_path / "data"


def say(asked, choice):
    """`guesser` guesses. `able` knows every riddle but under M3, and half its sampled grids."""
    prompt, source = asked["messages"][-1]["content"], random.Random(f"{asked} {choice}")
    question = prompt.rpartition("Question: ")[2].rpartition("?")[0] + "?"
    able = asked["model"] == "able"
    if riddle := re.search(r"riddle (\d+)", question):
        knows = able and "ONLY" not in prompt
        return f"Answer: key{riddle[1] if knows else source.randrange(300, 320)}x"
    if "houses" not in question:
        return f"Answer: {source.choice('ABCD')}"
    if able and asked["temperature"] and source.random() < 0.5:
        return f"Answer: {guard.solve(question).answer}"
    return f"Answer: {placebo.guess(guard.Problem(0, question), [], source)}"


def test_from_a_server_to_a_report_and_on_to_a_colleague(cli, mock, data, root, monkeypatch):
    mock.say = say
    monkeypatch.chdir(data.parent)
    monkeypatch.setenv("MEMFRONT_DATA_DIR", str(data))
    manual = (root / "docs/replicate.md").read_text("utf-8")
    manual = manual.replace("http://localhost:11434/v1", mock.url).replace("qwen3:1.7b", "guesser")
    commands = re.findall("^memfront reproduce --only guard .*", manual, re.M)
    dry, real, add = (shlex.split(line)[1:] for line in commands)
    assert "at most 6,520 calls to guesser" in cli(*dry).err and not mock.calls

    assert (done := cli(*real)).code == 0, done.err
    assert 0 < len(mock.calls) <= int(re.search(r"at most ([\d,]+)", done.err)[1].replace(",", ""))
    claims = pd.read_csv("runs/full/data/results/claims.csv").query("model == 'guesser'")
    assert len(claims) >= 13 and set(claims.verdict) == {"inconclusive"}
    assert "not run" not in done.out.splitlines()[0]
    for name in ("41_guard_factorial", "42_guard_best_of_n"):
        page = (data.parent / f"runs/full/reports/{name}.html").read_text("utf-8")
        opening = re.search(r'<figure class="answer">.*?</figure>', page, re.S)[0]
        assert "On guesser" in opening and "SmolLM" not in opening

    again = " ".join(real).replace("guesser", "able").replace("--only guard", "--only 42_")
    assert cli(*again.split()).code == 0
    rows = pd.read_csv("runs/full/data/results/replications.csv").query("id == 'guard_bon_gains'")
    assert list(rows.model) == ["able", "HuggingFaceTB/SmolLM3-3B", "guesser"]
    assert rows.verdict.iloc[0] in ledger.HOLDING and rows.verdict.iloc[2] == "inconclusive"

    (kept,) = data.parent.glob("runs/full/recordings/able-*")
    shutil.move(kept, given := data.parent / add[-1])
    shutil.rmtree(data)
    monkeypatch.delenv("MEMFRONT_DATA_DIR")
    mock.calls.clear()
    assert cli(*[word.replace("guard", "41_") for word in add]).code == 0 and not mock.calls
    rows = pd.read_csv("runs/quick/data/results/replications.csv").set_index(["id", "model"])
    assert rows.verdict["guard_trivia_hurts", "able"] == "consistent"
    (given / "guard/scores.csv").write_text("")
    assert (refused := cli(*add)).code == 2 and "scores.csv: this file has changed" in refused.err
