"""Memories that stop, are asked as they were taught, and are tried on held-out rows."""

import json
import re
import shutil
from dataclasses import replace

import pandas as pd
import pytest
import transformers

from memfront.core import models
from memfront.core.errors import InputError
from memfront.memory import Example, Store
from memfront.memory.model import chat, fitting, gated
from memfront.memory.retrieval import Document
from memfront.memory.storage.trial import Trial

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
    found = {"taught": [], "asked": []}
    fit_here, generate = fitting.fit_here, gated.GatedModel.generate

    def fitting_spy(job):
        found["taught"] += [(e.prompt, e.completion) for e in job.examples]
        return fit_here(job)

    def generating_spy(self, prompts, *arguments):
        found["asked"] += prompts
        return generate(self, prompts, *arguments)

    monkeypatch.setattr(fitting, "fit_here", fitting_spy)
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
    command += ("--retrieval-method", "lexical")
    found = json.loads(cli(*command, "--json").out)
    assert [found[method]["exact"] for method in ("memory", "base", "few_shot")] == [0.5, 0, 0]
    assert found["base"]["memory_gain_low"] < found["base"]["memory_gain"] == 0.5
    assert found["wrong"] == [{"row": 1, "query": "up", "expected": "B", "reply": "A"}]
    assert found["commonest"]["exact"] == 0.5
    system, cold = "[system]Use {} braces.<turn> ", "[user]cold<turn> [assistant]"
    assert seen["asked"][::2] == [system + cold] * 2 + [
        f"{system}[user]up<turn> [assistant]A<turn> {cold}"
    ]
    printed = cli(*command).out
    assert (
        "Wrong: 'up' gave 'A', not 'B'" in printed and "1 of 2 of its own training rows" in printed
    )
    assert "from 1 to 8 examples, not 9" in cli(*command, "--shots", 9).err
    assert cli(*command, "--shots", 0).code == cli("memory", "eval", "x", *command[3:]).code == 2


def test_eval_leaves_out_the_rows_that_were_in_training(store):
    store.add([Example("a", " A")], "m")
    trial = store.evaluate("m", [Example("a", " A"), Example("b", " B")])
    assert set(trial.replies["query"]) == {"b"} and "1 rows were in training" in trial.note


def test_a_controllers_file_carries_its_frame_and_no_training_row(store, tmp_path):
    added = store.add(write(tmp_path / "m.jsonl", [("cold", "A"), ("secret", "A")], SYSTEM))
    assert b"secret" not in (store.folder / added.file).read_bytes()
    assert store.add(store.folder / added.file, "copy").frame == added.frame
    assert store.ask("cold", "copy").text == "A"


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

    said = verdict(memory="1" * 6 + "0" * 6, commonest="0" * 12, base="0" * 12, few_shot="1" * 12)
    assert "beats the base model (0)" in said and "worse than examples in the prompt (12)" in said
    said = verdict(memory="1110", commonest="1000", base="0000", few_shot="0111")
    assert "from the base model (0); about " in said and said.endswith("in the prompt (3).")
    said = verdict(memory="0000", commonest="1000", base="0000", few_shot="0111")
    assert "more might" not in said and "no better than the commonest answer" in said


TURNS = "{% for m in messages %}[{{ m.role }}]HEAD{{ m.content }}<turn>{% endfor %}"


@pytest.mark.parametrize(
    ("header", "opening", "asked", "reply"),
    [
        ("(to user)\n", "[assistant]", "[assistant](to user)\n", "K4"),
        ("", "[assistant]<think>\n", "[assistant]", "K4"),
        ("<think></think>", "[assistant]<think>", "[assistant]<think></think>", "K4"),
        (": ", "[assistant]:", "[assistant]:", " K4"),
    ],
)
def test_a_reply_is_taught_as_the_template_renders_it(tiny, header, opening, asked, reply):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny("chat"))
    before = "{% if m.role == 'assistant' %}{{ " + repr(header) + " }}{% endif %}"
    tokenizer.chat_template = TURNS.replace("HEAD", before)
    tokenizer.chat_template += "{% if add_generation_prompt %}" + opening + "{% endif %}"
    taught = chat.taught(
        tokenizer, Example("?", " K4", turns=(("user", "Nails?"),)), True, "<turn>"
    )
    assert (taught.prompt, taught.completion) == (f"[user]Nails?<turn>{asked}", f"{reply}<turn>")
    assert chat.template(tokenizer).replace("{}", "Nails?") == taught.prompt


@pytest.mark.parametrize("in_chat", [True, False])
def test_an_indented_reply_keeps_its_first_line(store, seen, tmp_path, monkeypatch, in_chat):
    body = "    m = n * 2\n    return m"
    added = store.add(path := write(tmp_path / "m.jsonl", [("double", body)]), chat=in_chat)
    assert seen["taught"][0][1].lstrip("\n").startswith(body)
    monkeypatch.setattr(
        gated.GatedModel, "generate", lambda *_: [gated.Reply(f"\n{body}\n", False)]
    )
    assert store.ask("double", "m").text == body
    assert store.evaluate("m", path).summary()["memory"]["exact"] == 1
    assert replace(added, indents=False).trimmed(body) == body.strip()  # as in an earlier store


def test_a_plain_prompt_has_one_start_token_and_an_old_memorys_none(tiny, tmp_path, monkeypatch):
    store = Store(tmp_path, model=tiny("start"), steps=1, retrieval_method="lexical")
    store.add([Example("ab", " c")], "new")
    store.put(
        replace(store.controller("new"), start_token=False), Document("old", "old"), tiny("start")
    )
    model, read = gated.load(models.resolve(store.settings.model)), []
    ab = model.tokenizer.encode("ab")
    assert len(ab) == 3 and ab[0] == model.tokenizer.bos_token_id
    for prompt in ("ab", "<start>ab", "long ab"):
        assert list(model.encode(prompt, "c", 4).ids[:-1]) == ab

    generate = model.model.generate
    spy = lambda ids, **options: read.append(ids[0].tolist()) or generate(ids, **options)  # noqa: E731
    monkeypatch.setattr(model.model, "generate", spy)
    for use in ("new", (), "old"):
        store.ask("ab" if use else "zz", use, max_new_tokens=1)
    assert read == [ab, model.tokenizer.encode("zz"), ab[1:]]


@pytest.fixture
def skilled(tmp_path, tiny, embedder, skills):
    store = Store(tmp_path / "store", model=tiny(), steps=1)
    for skill in ("replicas", "citations"):
        store.add(skills["draw"](skill, 40, test=False), skill)
    return store


NEAR_MISSES = ["Delete the billing service.", "Who is the author of Hamlet?"]


def test_a_near_miss_finds_no_memory_but_finds_an_older_one_as_it_did(skilled):
    assert [skilled.search(query) for query in NEAR_MISSES] == [[], []]
    assert skilled.search("Scale the payroll service to 12.")[0].id == "replicas"
    path = skilled.folder / "index.json"
    path.write_text(re.sub(r', "caution": [\d.]+', "", path.read_text("utf-8")), "utf-8")
    assert skilled.search(NEAR_MISSES[1])[0].id == "citations"


def test_eval_says_where_queries_are_sent(cli, skilled, tmp_path):
    held = write(
        tmp_path / "held.jsonl", [("Cite the author Ida Ng.", "Ng, I."), ("Hello.", "Hi.")]
    )
    (others := tmp_path / "others.csv").write_text("\n".join(["query", *NEAR_MISSES]))
    where = ("--store", skilled.folder, "--max-new-tokens", 1)
    command = ("memory", "eval", "citations", held, "--others", others, *where)
    assert "1 of 2 rows find citations. The store abstains on 2 of 2 others." in cli(*command).out
    routing = json.loads(cli(*command, "--threshold", 0.2, "--json").out)["routing"]
    assert routing["abstained"] == 0
    assert {"query": NEAR_MISSES[0], "memory": "replicas"} in routing["misrouted"]
    ask = ("memory", "ask", NEAR_MISSES[0], *where, "--threshold")
    assert "Memory: replicas" in cli(*ask, 0.2).err and "No memory fits" in cli(*ask, 0.99).err
    assert cli(*ask, 2).code == cli(*ask, 0.2, "--no-abstain").code == 2


def test_a_colleague_needs_only_the_manuals_lines(root, tiny, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    store = Store("memories", model=tiny("chat"), steps=8, max_log_gate=3.0, lr=0.05, gates=60)
    store.add(root / "examples/memory/dates.jsonl")
    manual = (root / "docs/memory.md").read_text("utf-8").partition("### Without memfront")[2]
    lines = re.search(r"```python\n(.*?)```", manual, re.S)[1]
    assert "import memfront" not in lines and "from memfront" not in lines
    expected = store.ask("Write 9 June 2014 in ISO form.", "dates", max_new_tokens=64).text
    for index in store.folder.glob("*.json"):
        index.unlink()
    shutil.copytree(tiny("chat"), "tiny-chat")
    exec(lines, {})
    assert expected and capsys.readouterr().out.strip() == expected
