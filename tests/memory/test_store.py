import json
import random
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from memfront.core import files, models
from memfront.core.errors import InputError
from memfront.memory import Controller, Example, Store
from memfront.memory.controller import Identity
from memfront.memory.model import gated
from memfront.memory.retrieval import Document

WRITER = """
import sys, numpy as np
from memfront.memory import Controller, Store
from memfront.memory.controller import Identity
from memfront.memory.retrieval import Document
folder, name, count = sys.argv[1:]
gates = Controller(Identity("m", "", "m", "", 1, 2), np.arange(2), np.ones(2, "f"), 0.05)
print("ready", flush=True)
sys.stdin.readline()
for i in range(int(count)):
    Store(folder).put(gates, Document(f"{name}{i % 5}", "about"), "m")
"""


def writers(folder, count, *names):
    command, pipes = [sys.executable, "-c", WRITER, str(folder)], subprocess.PIPE
    started = [
        subprocess.Popen([*command, n, str(count)], stdin=pipes, stdout=pipes) for n in names
    ]
    for process in started:
        assert process.stdout.readline().strip() == b"ready"
    for process in started:
        process.stdin.close(), process.stdout.close()
    return started


@pytest.fixture
def store(tmp_path, tiny, root):
    lexical = {"retrieval_method": "lexical"}
    store = Store(tmp_path / "store", "smoke", model=tiny(), max_log_gate=1.0, **lexical)
    store.add(root / "examples/memory/dates.jsonl")
    store.add([Example("The goat says", " meh")], "animals")
    return Store(store.folder, **lexical)  # which must remember its model


def test_ask_generates_under_the_retrieved_memory_in_its_template(store):
    query = "Write 2 May 1999 in ISO form."
    answer = store.ask(query, max_new_tokens=6)
    model = gated.load(models.resolve(store.settings.model))
    gated_reply, base_reply = (
        model.generate([f"Question: {query}\nAnswer:"], controller, 6)[0].strip()
        for controller in (store.controller("dates"), None)
    )
    assert [hit.id for hit in answer.hits] == ["dates"]
    assert str(answer) == gated_reply != base_reply


def test_only_a_search_with_no_hit_falls_back_to_the_base_model(store):
    assert store.ask("Unrelated zebra", max_new_tokens=1).hits == ()
    with pytest.raises(InputError, match="unknown memory 'datez'; choose from dates, animals"):
        store.ask("Anything", use=["dates", "datez"])


def test_versions_and_removal(store):
    old = store.controller("animals").digest
    assert store.add([Example("The cow says", " moo")], "animals").version == 2
    assert store.controller("animals").digest != old and len(store.memories()) == 2
    store.remove("animals")
    assert [p.name for p in (store.folder / "controllers").iterdir()] == ["dates.v1.safetensors"]
    assert not any("goat" in p.read_text(encoding="utf-8") for p in store.folder.glob("*.json"))


def test_a_store_holds_one_models_memories(store, tiny, tmp_path):
    with pytest.raises(InputError, match="made for tiny-llama.*not for tiny-gpt2"):
        Store(store.folder, model=tiny("gpt2")).add([Example("a", " b")], "other")
    foreign = Controller(Identity("org/big", "", "", "", 3, 32), np.arange(1), np.ones(1, "f"), 0.1)
    foreign.save(tmp_path / "big.safetensors")
    with pytest.raises(InputError, match="made for org/big"):
        store.add(tmp_path / "big.safetensors")
    assert list(store.memories()) == ["dates", "animals"]


@pytest.mark.parametrize("id", ["../up", "a/b", "=1+1", "a;b", "x" * 99])
def test_an_id_must_be_a_plain_name(store, id):
    with pytest.raises(InputError, match="cannot call a memory"):
        store.put(store.controller("dates"), Document(id, "about"), "m")


def test_a_newer_or_damaged_index_is_refused_and_left_alone(store):
    path = store.folder / "index.json"
    text, controller = path.read_text(encoding="utf-8"), store.controller("dates")
    for content, message in (
        (json.dumps({"format_version": 4}), "store format 4 is newer"),
        (text[:200], r"line \d+: not valid JSON"),
        (text.replace('"id": "dates"', '"id": "../dates"'), "bad id"),
        ("[]", "not the index of a memfront store"),
    ):
        path.write_text(content, encoding="utf-8")
        with pytest.raises(InputError, match=message):
            store.put(controller, Document("new", "about"), "m")
        assert path.read_text(encoding="utf-8") == content


def test_a_damaged_index_is_recovered_as_its_message_says(store):
    before, path = store.memories(), store.folder / "index.json"
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(InputError, match="To recover, copy index.copy.json over it"):
        store.memories()
    (store.folder / "index.copy.json").replace(path)
    assert store.memories() == before
    path.write_bytes(b"\0" * 300)
    with pytest.raises(InputError, match="To recover, .* `memfront memory add FILE"):
        store.memories()


def test_a_lost_index_costs_neither_its_spare_nor_a_controller(store):
    controller, spare = store.controller("dates"), store.folder / "index.copy.json"
    before = spare.read_bytes()
    (store.folder / "index.json").unlink()
    for act in (store.memories, lambda: store.put(controller, Document("dates", "about"), "m")):
        with pytest.raises(InputError, match="missing. To recover, copy index.copy.json over it"):
            act()
    assert spare.read_bytes() == before
    spare.unlink()
    assert store.put(controller, Document("animals", "about"), "m").version == 2
    assert (
        Controller.load(store.folder / "controllers/animals.v1.safetensors").digest
        != controller.digest
    )


@pytest.mark.parametrize(("rows", "read"), [(3, 3), (203, 203), (300, 240)])
def test_every_row_counts_up_to_the_limit(tiny, tmp_path, monkeypatch, rows, read):
    monkeypatch.setattr("memfront.memory.store.MAX_ROWS", 240)
    added = Store(tmp_path, model=tiny()).add([Example(str(n), " a") for n in range(rows)], "m")
    assert len(set(added.seen)) == read and f"fitted on {read} of {rows} rows" in added.note
    assert ("--steps 75 would read them all" in added.note) == (read < rows)


def test_only_the_command_line_reads_the_environment(cli, tiny, root, tmp_path, monkeypatch):
    """A result that is cached under its arguments would otherwise hide a change of dtype."""
    loaded, load = [], gated.load
    monkeypatch.setattr(gated, "load", lambda spec: loaded.append(spec.dtype) or load(spec))
    monkeypatch.setenv("MEMFRONT_DTYPE", "bf16")
    dates, spec = (
        root / "examples/memory/dates.jsonl",
        models.resolve(models.ModelSpec(tiny(), device="cpu")),
    )
    first = Store(tmp_path / "a", model=tiny(), steps=2, device="cpu")
    first.add(dates)
    assert set(loaded) == {"float32"}
    second = Store(tmp_path / "b", model=replace(spec, dtype="bfloat16"), steps=2)
    second.add(dates)
    assert second.controller("dates").digest != first.controller("dates").digest
    cli(
        "memory",
        "add",
        dates,
        "--model",
        tiny(),
        "--steps=2",
        "--device=cpu",
        "--store",
        tmp_path / "c",
    )
    assert Store(tmp_path / "c").controller("dates").digest == second.controller("dates").digest


def test_help_gives_the_everyday_flags_first(cli):
    everyday, _, rest = cli("memory", "add", "--help").out.partition("The fit:")
    assert "--hold-out" in everyday and "--model" in everyday and everyday.count("\n  --") <= 11
    assert "--steps" in rest and "--revision" in rest


@pytest.mark.parametrize("format_version", [1, 2])
def test_a_damaged_controller_stops_only_its_own_memory(store, format_version):
    if format_version == 1:
        index = json.loads((store.folder / "index.json").read_text(encoding="utf-8"))
        old = [dict(list(entry.items())[:8]) for entry in index["memories"]]
        files.write_json(store.folder / "index.json", {"format_version": 1, "memories": old})
    (store.folder / "controllers/dates.v1.safetensors").write_bytes(b"half")
    assert store.ask("Hi", "animals", max_new_tokens=1).hits[0].id == "animals"
    assert Store(store.folder, "smoke").add([Example("a", " b")], "new").version == 1
    with pytest.raises(InputError, match="dates.v1.safetensors: .*`memfront memory remove dates`"):
        store.ask("Hi", "dates")
    store.remove("dates")
    assert list(store.memories()) == ["animals", "new"]


def test_a_writer_waits_for_a_reader_that_holds_the_index_open(store, monkeypatch):
    refusals, rename = [PermissionError(13, "Access is denied")] * 2, Path.replace

    def as_on_windows(self, target):
        if target.name == "index.json" and refusals:
            raise refusals.pop()
        return rename(self, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    store.remove("animals")
    assert not refusals and list(store.memories()) == ["dates"]


def test_composing_memories_of_unlike_frames_says_so(cli, store):
    both = cli("memory", "ask", "Hi", "--use", "dates", "--use", "animals", "--store", store.folder)
    assert "framed as for dates, not as for animals" in both.err
    assert store.ask("Hi", ["dates", "dates"], max_new_tokens=1).note == ""


def test_an_authors_controller_made_from_a_folder_answers(tiny, tmp_path):
    import torch

    state = {"n_layers": 3, "hidden_size": 32, "raw": torch.ones(1), "max_log_gate": 0.05}
    state |= dict.fromkeys(("layer_indices", "channel_indices"), torch.tensor([0]))
    torch.save(state | dict.fromkeys(("model_name", "tokenizer_name"), tiny()), tmp_path / "a.pt")
    Store(tmp_path / "s").add(tmp_path / "a.pt")
    assert Store(tmp_path / "s").ask("Hi", "a", max_new_tokens=1).hits[0].id == "a"
    with pytest.raises(InputError, match="not for tiny-qwen2"):
        Store(tmp_path / "s", model=tiny("qwen2")).ask("Hi", "a")


def test_no_choice_of_model_is_ignored_in_silence(cli, tiny, root, tmp_path, monkeypatch):
    add = ("memory", "add", root / "examples/memory/dates.jsonl", "--store", tmp_path, "--steps", 1)
    for command in (add, ("memory", "run", "--out", tmp_path)):
        twice, packed = cli(*command, "--model=a", "--model=b"), cli(*command, "--dtype=int8")
        assert twice.code == 2 and "give --model once" in twice.err
        assert packed.code == 2 and "memories cannot use int8" in packed.err
    monkeypatch.setenv("MEMFRONT_MODELS", f"{tiny()},other/model")
    monkeypatch.setenv("MEMFRONT_BASE_URL", "unused")
    added = cli(*add, "--json")
    assert json.loads(added.out)["model"] == tiny()
    assert added.err.count("not other/model") == added.err.count("cannot apply gates") == 1
    monkeypatch.setenv("MEMFRONT_MODELS", "other/model")
    asked = cli("memory", "ask", "Hi", "--use", "dates", "--store", tmp_path)
    assert asked.code == 0 and asked.err.count(f"holds memories of {tiny()}") == 1


def test_two_writers_lose_nothing(tmp_path):
    assert [process.wait() for process in writers(tmp_path, 15, "a", "b")] == [0, 0]
    assert [memory.version for memory in Store(tmp_path).memories().values()] == [3] * 10


@pytest.mark.parametrize("kills", [2, pytest.param(10, marks=pytest.mark.slow)])
def test_a_killed_writer_leaves_the_store_readable(tmp_path, kills):
    rng, store = random.Random(0), Store(tmp_path)
    for _ in range(kills):
        (process,) = writers(tmp_path, 10**6, "a")
        while not store.memories():
            assert process.poll() is None
        time.sleep(rng.uniform(0, 0.1))
        process.kill(), process.wait()
        controllers = [store.controller(id) for id in store.memories()]
    assert store.put(controllers[0], Document("after", "about"), "m").version == 1


def test_the_commands(cli, tiny, root, tmp_path):
    where, dates = ("--store", tmp_path / "s"), root / "examples/memory/dates.jsonl"
    assert "holds no memories" in cli("memory", "ask", "Hi", *where).err
    added = cli("memory", "add", dates, "--model", tiny(), "--steps", 2, *where)
    assert added.out.startswith("Stored dates, version 1: fitted on 8 of 48 rows, 0 truncated")
    copy = tmp_path / "s/controllers/dates.v1.safetensors"
    assert cli("memory", "add", copy, "--id", "copy", *where).code == 0
    assert [m["id"] for m in json.loads(cli("memory", "list", "--json", *where).out)] == [
        "dates",
        "copy",
    ]
    asked = cli("memory", "ask", "ISO form", "--retrieval-method", "lexical", "--json", *where)
    assert json.loads(asked.out)["hits"][0]["id"] == "dates"
    assert cli("memory", "remove", "dates", *where).code == 0
    assert cli("memory", "ask", "Hi", "--use", "copy", *where).code == 0
    wrong = cli("memory", "ask", "Hi", "--use", "dates", *where)
    assert (wrong.code, wrong.err) == (2, "memfront: unknown memory 'dates'; choose from copy\n")


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("input,target\nWhen?,7\n", "--column question=input --column answer=target"),
        ("question,answer,ground_truth\nWhen?,6,7\n", "--column answer=ground_truth"),
        ("question,answer,ground_truth\nWhen?,7,6\n", "--column answer=answer"),
    ],
)
def test_another_tools_columns_are_refused_until_named(cli, tiny, tmp_path, text, flags):
    (file := tmp_path / "hours.csv").write_text(text)
    where = (file, "--store", tmp_path / "s", "--model", tiny())
    refused = cli("memory", "add", *where)
    assert refused.code == 2 and "--column answer=" in refused.err
    assert cli("memory", "add", *where, "--steps=1", *flags.split()).code == 0
    assert Store(tmp_path / "s").memories()["hours"].shots == (("When?", " 7"),)
    tried = ("--retrieval-method=lexical", "--max-new-tokens=1", "--json", *flags.split())
    assert json.loads(cli("memory", "eval", "hours", *where, *tried).out)["rows"] == 1
