"""The manual's way from a reader's server to a report, with mocks that guess or that know."""

import json
import random
import re
import shlex
import shutil

import pandas as pd
import pytest

from memfront import guard
from memfront.core import datasets, files
from memfront.core.profiles import Profile
from memfront.guard.studies import placebo, recording
from memfront.report import ledger

# For each benchmark, its split and the number of rows that the hub has in it.
SPLITS = {
    "trivia_qa": ("validation", 17_944),
    "gsm_hard": ("train", 1319),
    "arc_challenge": ("validation", 299),
    "hotpot_qa": ("validation", 7405),
    "zebralogic": ("test", 1000),
}
ROWS = {
    "trivia_qa": lambda n: {
        "question": f"What is riddle {n // 2}?",  # the hub has a question once for each source
        "question_id": f"tc_{n // 2}",
        "answer": {"value": f"key{n // 2}x", "aliases": [f"key{n // 2}y"], "type": "Entity"},
    },
    "gsm_hard": lambda n: {"input": f"I had {n} figs. I got 1 fig. Total?", "target": n + 1.0},
    "arc_challenge": lambda n: {
        "id": f"arc{n}",
        "question": f"Which is choice {n}?",
        "choices": {"label": [*"ABCD"], "text": ["w", "x", "y", "z"]},
        "answerKey": "ABCD"[n % 4],
    },
    "hotpot_qa": lambda n: {
        "id": f"hop{n}",
        "question": f"Where is hop {n}?",
        "answer": f"town{n}x",
        "context": {"title": ["T"], "sentences": [["Ann is here.", "Bo is there."]]},
        "supporting_facts": {"title": ["T", "T"], "sent_id": [0, 1]},
    },
    "zebralogic": lambda n: {"id": str(n), "size": "2*2", "puzzle": PUZZLE},
}
PUZZLE = guard.make_puzzle(2, 2, 0)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Repositories in the hub's layout, which `datasets` finds in folders named as they are there.

    Only the split that is needed can be read, so fetching any other one fails.
    """
    library = pytest.importorskip("datasets")
    for name, (needed, size) in SPLITS.items():
        hub_id, configuration, splits = datasets.HUB[name]
        paths = {split: f"data/{split}-00000-of-00001.parquet" for split in splits}
        listed = [{"split": split, "path": path} for split, path in paths.items()]
        card = {"configs": [{"config_name": configuration or "default", "data_files": listed}]}
        files.write_text(tmp_path / hub_id / "README.md", f"---\n{json.dumps(card)}\n---\n")
        for path in paths.values():
            files.write_text(tmp_path / hub_id / path, "not to be fetched")
        pd.DataFrame(map(ROWS[name], range(size))).to_parquet(tmp_path / hub_id / paths[needed])
    monkeypatch.chdir(tmp_path)
    for name, value in {"HF_DATASETS_CACHE": tmp_path / "hf", "HF_DATASETS_OFFLINE": 1}.items():
        monkeypatch.setenv(name, str(value))  # for the notebooks' kernels
    monkeypatch.setattr(library.config, "HF_DATASETS_CACHE", tmp_path / "hf")
    monkeypatch.setattr(library.config, "HF_HUB_OFFLINE", True)
    return tmp_path


def test_only_the_needed_split_is_fetched_and_a_repeated_question_counts_once(hub):
    assert [p.expected for p in guard.load_task("trivia_qa", 3)] == ["key0x", "key1x", "key2x"]
    sizes = [path.stat().st_size for path in hub.glob("*/*/data/*.parquet")]
    assert recording.download_bytes(Profile("full")) == sum(size for size in sizes if size > 99)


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


def commands(root, mock, model):
    manual = (root / "docs/replicate.md").read_text("utf-8")
    manual = manual.replace("http://localhost:11434/v1", mock.url).replace("qwen3:1.7b", model)
    lines = re.findall("^memfront reproduce --only guard .*", manual, re.M)
    return [shlex.split(line)[1:] for line in lines]


def test_a_guesser_earns_no_verdict(cli, mock, hub, root):
    mock.say = say
    _, small, _, _ = commands(root, mock, "guesser")
    assert (done := cli(*small)).code == 0, done.err
    claims = pd.read_csv("runs/full/data/results/claims.csv").query("model == 'guesser'")
    assert len(claims) >= 13 and set(claims.verdict) == {"inconclusive"}


@pytest.mark.slow
def test_from_the_hub_and_a_server_to_a_report_and_on_to_a_colleague(cli, mock, hub, root):
    mock.say = say
    dry, _, whole, add = commands(root, mock, "able")
    most = int(re.search(r"at most ([\d,]+) calls to able", cli(*dry).err)[1].replace(",", ""))
    assert not mock.calls
    assert (done := cli(*whole)).code == 0, done.err
    assert 0 < len(mock.calls) <= most

    (kept,) = hub.glob("runs/full/recordings/able-*")
    shutil.move(kept, given := hub / add[-1])
    found = guard.Recording(given / "guard")
    assert not any(map(found.lacks, found.progress.task))
    assert "The questions differ from ours" in found.notes[-1]
    for hub_id, _, _ in datasets.HUB.values():
        shutil.rmtree(hub / hub_id, ignore_errors=True)
    mock.calls.clear()
    assert (done := cli(*add)).code == 0 and not mock.calls, done.err
    rows = pd.read_csv("runs/quick/data/results/replications.csv").set_index(["id", "model"])
    assert rows.verdict["guard_trivia_hurts", "able"] in ledger.HOLDING
    (given / "guard/scores.csv").write_text("")
    assert (refused := cli(*add)).code == 2 and "scores.csv: this file has changed" in refused.err
