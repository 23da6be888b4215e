"""What the release wrote opens whole, resumes, and answers as it did."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from memfront import guard, memory
from memfront.guard.studies import store as stored_replies

# A better interval or test may replace a worse one, and advice is prose. The rule `contains` no
# longer passes a reply that was cut off.
INFERENCE = re.compile(r"(.*_)?(low|high)|p|p_holm|advice|more_problems|verdict|contains")
# The changelog lists these: a cut-off reply is never right, and a template is sent as written.
CHANGED = re.compile(r"--rule contains|terse.txt,M3 --prompts paper")


def agree(before, now, place):
    if isinstance(before, dict):
        assert before.keys() <= now.keys(), place
        for key in (key for key in before if not INFERENCE.fullmatch(key)):
            agree(before[key], now[key], f"{place}: {key}")
    elif isinstance(before, list):
        assert len(now) == len(before), place
        for number, pair in enumerate(zip(before, now, strict=True)):
            agree(*pair, f"{place}: {number}")
    else:
        assert now == (pytest.approx(before, abs=1e-4) if type(before) is float else before), place


@pytest.mark.parametrize("paper", ["support", "parity", "memory", "guard"])
def test_commands_answer_as_they_did(released, today, old, paper):
    commands = [command for command in released.answers if command.startswith(paper)]
    commands = [command for command in commands if not CHANGED.search(command)]
    assert commands
    for command in commands:
        agree(released.answers[command], today.answer(command), command)


def test_a_servers_study_resumes_without_a_call_and_then_extends(today, old):
    with today.server() as (address, asked):
        today.output(f"{today.SERVED} {address}")
        assert not [request for request in asked if request["max_tokens"] == 16]
        today.output(f"{today.SERVED} {address} --strategies M0,M3,M3G,B0")
    rescored = today.answer("guard rescore served")["accuracy"]
    assert {row["strategy"] for row in rescored} == {"M0", "M3", "M3G", "B0"}


def test_a_local_study_resumes_after_a_kill(today, old):
    file = old / "study/samples.jsonl"
    lines = file.read_bytes().splitlines(keepends=True)
    file.write_bytes(b"".join(lines[:-1]) + lines[-1][:40])
    today.output(today.LOCAL)
    now = {entry.prompt_hash: entry.reply.text for entry in stored_replies.read(file)}
    *kept, lost = map(json.loads, lines)
    assert all(now[row["prompt_hash"]] == row["text"] for row in kept)
    assert len(now) == len(lines) and lost["prompt_hash"] in now


def test_a_store_takes_more_and_keeps_what_it_had(old):
    store, file = memory.Store("store"), "run/controllers/words.safetensors"
    before = store.memories()
    store.add(file, "dates")
    assert (
        store.memories()["dates"].version == 2 and store.memories()["tickets"] == before["tickets"]
    )
    assert store.controller("dates").digest == memory.Controller.load(file).digest


def test_a_controller_opens_whole_and_saves_to_the_same_content(old):
    controller = memory.Controller.load("run/controllers/words.safetensors")
    diagnostics = pd.read_csv("run/controller_diagnostics.csv", index_col="task_id").loc["words"]
    assert len(controller.positions) == diagnostics.n_gates == 300
    assert np.linalg.norm(controller.dense) == pytest.approx(diagnostics.l2)
    controller.save("again.safetensors")
    assert memory.Controller.load("again.safetensors").digest == controller.digest


def test_a_memory_run_gives_its_tables_again(old):
    memory.write_tables(memory.Results.load("run"), "again")
    tables = sorted(old.glob("run/*.csv"))
    assert len(tables) > 11
    for path in tables:
        before, now = (
            pd.read_csv(p).astype(object).fillna("") for p in (path, old / "again" / path.name)
        )
        agree(before.to_dict("records"), now.to_dict("records"), path.name)


def test_a_recording_of_paper_4_opens_whole(today):
    folder = today.HERE / "f7b1e80/files/recording"
    found, stored = guard.Recording(folder), pd.read_csv(folder / "scores.csv")
    texts = [json.loads(line)["text"] for line in (folder / "replies.jsonl").open(encoding="utf-8")]
    assert sorted(found.replies.text) == sorted(texts) and len(texts) == 14
    assert found.scores().correct.sum() == stored.paper_correct.sum()
    assert found.scores("strict").correct.sum() == stored.strict_correct.sum()
    assert {"task", "problems", "strategies", "planned", "recorded"} <= set(found.progress)
    assert all("Who " in question for question in found.replies.question) and found.page()
