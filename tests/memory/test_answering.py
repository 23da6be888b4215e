"""Memories that stop, are asked as they were taught, and are tried on held-out rows."""

import json

import pandas as pd
import pytest

from memfront.core.errors import InputError
from memfront.memory import Example, Store
from memfront.memory.model import fitting, gated
from memfront.memory.protocol.trial import Trial

SYSTEM = {"role": "system", "content": "Use {} braces."}


def write(path, pairs, *before):
    rounds = [
        [{"role": "user", "content": q}, {"role": "assistant", "content": a}] for q, a in pairs
    ]
    path.write_text("\n".join(json.dumps({"messages": [*before, *turns]}) for turns in rounds))
    return path


@pytest.fixture
def store(tmp_path, tiny):
    strong = {"steps": 40, "max_log_gate": 3.0, "lr": 0.05, "retrieval_method": "lexical"}
    return Store(tmp_path / "store", model=tiny("chat"), **strong)


@pytest.fixture
def seen(monkeypatch, empty_cache):
    """The examples that were fitted on, and the prompts that were generated from."""
    found, fit_all, generate = (
        {"taught": [], "asked": []},
        fitting.fit_all,
        gated.GatedModel.generate,
    )

    def fitting_spy(jobs):
        found["taught"] += [(e.prompt, e.completion) for e in jobs[0].examples]
        return fit_all(jobs)

    def generating_spy(self, prompts, *arguments):
        found["asked"] += prompts
        return generate(self, prompts, *arguments)

    monkeypatch.setattr(fitting, "fit_all", fitting_spy)
    monkeypatch.setattr(gated.GatedModel, "generate", generating_spy)
    return found


@pytest.mark.parametrize(
    ("options", "prompt", "completion"),
    [
        ({}, "[system]Use {} braces.<turn> [user]cold<turn> [assistant]", "A<turn>"),
        ({"chat": False}, "system: Use {} braces.\nuser: cold\nassistant:", " A<end>"),
        ({"end_token": False}, "[system]Use {} braces.<turn> [user]cold<turn> [assistant]", "A"),
    ],
)
def test_a_query_is_framed_exactly_as_taught(store, seen, tmp_path, options, prompt, completion):
    store.add(write(tmp_path / "m.jsonl", [("cold", "A")], SYSTEM), **options)
    Store(store.folder).ask("cold", "m", max_new_tokens=1)
    assert seen == {"taught": [(prompt, completion)], "asked": [prompt]}


def test_a_plain_prompt_stays_as_written_and_ends_once(store, seen):
    store.add([Example("Q: cold", " A"), Example("Q: up", " A<end>")], "m")
    store.ask("Q: cold", "m", max_new_tokens=1)
    assert sorted(seen["taught"]) == [("Q: cold", " A<end>"), ("Q: up", " A<end>")]
    assert seen["asked"] == ["Q: cold"]


def test_only_a_memory_with_an_end_token_stops(store, tmp_path):
    path = write(tmp_path / "m.jsonl", [("cold", "A"), ("up", "A")])
    store.add(path, "stops"), store.add(path, "runs_on", end_token=False)
    stops, runs_on = (store.ask("cold", id, max_new_tokens=6).text for id in ("stops", "runs_on"))
    assert stops == "A" and runs_on.startswith("A") and runs_on != "A"


def test_the_base_model_is_asked_not_to_think(store, seen):
    store.add([Example("plum", " A")], "m")
    assert store.ask("zebra", max_new_tokens=1).hits == ()
    assert seen["asked"] == ["[user]zebra<turn> [assistant]"]


def test_eval_sets_the_memory_beside_two_rivals(cli, store, seen, tmp_path):
    store.add(write(tmp_path / "m.jsonl", [("cold", "A"), ("up", "A")], SYSTEM))
    held = write(tmp_path / "held.jsonl", [("cold", "A"), ("up", "B")])
    command = ("memory", "eval", "m", held, "--store", store.folder, "--shots", 1)
    found = json.loads(cli(*command, "--json").out)
    assert [found[method]["exact"] for method in ("memory", "base", "few_shot")] == [0.5, 0, 0]
    assert found["base"]["memory_gain_low"] < found["base"]["memory_gain"] == 0.5
    assert found["wrong"] == [{"row": 1, "query": "up", "expected": "B", "reply": "A"}]
    assert "2 of these 2 rows were in training" in found["note"]
    system, cold = "[system]Use {} braces.<turn> ", "[user]cold<turn> [assistant]"
    assert seen["asked"][::2] == [system + cold] * 2 + [
        f"{system}[user]up<turn> [assistant]A<turn> {cold}"
    ]
    printed = cli(*command).out
    assert "Wrong: 'up' gave 'A', not 'B'" in printed and "m answers 1 of 2 rows" in printed
    assert cli(*command, "--shots", 0).code == cli("memory", "eval", "x", *command[3:]).code == 2


def test_an_imported_memory_borrows_examples_but_never_a_rows_own(store, seen):
    store.add([Example("a", " A")], "m")
    store.add(store.folder / "controllers/m.v1.safetensors", "copy")
    trial = store.evaluate("copy", [Example("one:", " 1"), Example("two:", " 2")])
    assert seen["asked"][-2:] == ["two: 2\n\none:", "one: 1\n\ntwo:"]
    assert trial.shots == 1 and "other rows of this file" in trial.note


def test_held_out_rows_are_never_fitted_on_or_shown(cli, tiny, seen, tmp_path):
    path = write(tmp_path / "m.jsonl", [(f"q{i}", f"a{i}") for i in range(8)])
    flags = ("--model", tiny("chat"), "--store", tmp_path / "s", "--steps", 3, "--hold-out")
    assert "Held out: m answers 0 of 2 rows exactly" in cli("memory", "add", path, *flags, 0.25).out
    taught, held = dict(seen["taught"]), seen["asked"][:2]
    assert len(taught) == 6 and not set(held) & set(taught)
    assert not any(p + "a" in shown for p in held for shown in seen["asked"][4:])
    assert Store(tmp_path / "s").memories()["m"].held_out["rows"] == 2
    with pytest.raises(InputError, match="cannot hold out 8 of 8"):
        Store(tmp_path / "s").add(path, hold_out=8)


def test_the_verdict_follows_the_paired_test():
    def verdict(**marks):
        lines = [(m, row, int(mark)) for m, text in marks.items() for row, mark in enumerate(text)]
        return Trial("m", pd.DataFrame(lines, columns=["method", "row", "exact"]), 2).verdict

    said = verdict(memory="1" * 6 + "0" * 6, base="0" * 12, few_shot="1" * 12)
    assert "beats the base model (0)" in said and "worse than examples in the prompt (12)" in said
    said = verdict(memory="1110", base="0000", few_shot="0111")
    assert "from the base model (0); about " in said and said.endswith("in the prompt (3).")


def test_the_manuals_example_gives_a_date_and_stops(smol, root, tmp_path):
    store = Store(tmp_path)
    store.add(root / "examples/memory/dates.jsonl")
    assert store.ask("Write 9 June 2014 in ISO form.", "dates").text == "2014-06-09"
