import json
import random
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from memfront.core import files, models
from memfront.core.errors import InputError
from memfront.core.profiles import Profile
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
        model.generate([f"Question: {query}\nAnswer:"], controller, 6)[0].text.strip()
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
    assert (
        Store(store.folder, "smoke").add([Example("The cow says", " moo")], "animals").version == 2
    )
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


def test_a_taken_name_is_replaced_only_by_the_same_examples_or_on_request(store, tmp_path):
    for folder, answer in (("a", "up"), ("b", "down")):
        rows = "".join(f"Row {n}?,{answer}\n" for n in range(4))
        files.write_text(tmp_path / folder / "train.csv", f"question,answer\n{rows}")
    store = Store(store.folder, "smoke")
    assert [store.add(tmp_path / "a/train.csv").version for _ in range(2)] == [1, 2]
    store.controller("dates").save(tmp_path / "train.safetensors")
    for other in ("b/train.csv", "train.safetensors"):
        with pytest.raises(InputError, match="already called 'train'; give --id"):
            store.add(tmp_path / other)
    assert store.add(tmp_path / "b/train.csv", "train").version == 3


def test_a_memory_leaves_nothing_in_the_cache(tiny, tmp_path, empty_cache):
    store = Store(tmp_path / "store", "smoke", model=tiny())
    store.add([Example(f"Secret {n}", " kept") for n in range(4)], "m", hold_out=1)
    store.remove("m")
    assert not list(empty_cache.rglob("*.*")) and not list(store.folder.glob("*/*"))


def test_the_commands_write_only_into_their_own_folders(cli, tiny, root, tmp_path):
    dates, theirs = root / "examples/memory/dates.jsonl", tmp_path / "project"
    files.write_text(theirs / "summary.csv", "mine")
    small = ("--profile=smoke", "--model", tiny(), "--steps=1")
    run = ("run", "--retrieval-method=lexical", "--retrieval-compare-methods=lexical", *small)
    for command in (("add", dates, *small, "--store"), (*run, "--out")):
        refused = cli("memory", *command, theirs)
        assert refused.code == 2 and "it holds summary.csv" in refused.err
    assert [path.name for path in theirs.iterdir()] == ["summary.csv"]

    released = shutil.copytree(root / "tests/released/f7b1e80/files/run", tmp_path / "run")
    shutil.rmtree(released / "store/controllers")
    shutil.copy(root / "examples/memory/tickets.csv", released / "fits.csv")
    refused = cli("memory", *run, "--out", released, "--tasks", released / "fits.csv")
    assert refused.code == 2 and "this is an input" in refused.err
    assert cli("memory", *run, "--out", released, "--tasks=mc").code == 0


def test_a_long_row_or_query_is_read_whole_or_refused(tiny, tmp_path):
    store = Store(tmp_path, model=tiny(), steps=1)
    assert "cut to" not in store.add([Example("x" * 1100, " a")], "m").note
    with pytest.raises(InputError, match="longer than the 2048 tokens that the model reads"):
        store.add([Example("x" * 2100, " a")], "n")
    with pytest.raises(InputError, match="longer than the model's 2048 tokens"):
        store.ask("x" * 2100, "m")
    short = Store(tmp_path, steps=1, max_length=9).add([Example("x" * 20, " a")], "n")
    assert "1 rows were cut to --max-length" in short.note


def test_a_reply_goes_on_past_64_tokens_and_says_if_it_is_cut_off(cli, store, monkeypatch):
    monkeypatch.setattr("memfront.memory.store.REPLY_TOKENS", 80)
    answer = store.ask("Unrelated zebra")
    assert answer.cut_off and answer == store.ask("Unrelated zebra", max_new_tokens=80)
    assert answer != store.ask("Unrelated zebra", max_new_tokens=64)
    asked = cli("memory", "ask", "Hi", "--use=dates", "--max-new-tokens=2", "--store", store.folder)
    assert "The reply was cut off" in asked.err


@pytest.mark.parametrize(
    ("profile", "device"),
    [
        (Profile("smoke"), "cpu"),
        (Profile(), "cpu"),
        (Profile(device="mps"), "mps"),
        (Profile("full"), "auto"),
    ],
)
def test_small_profiles_run_on_the_cpu_unless_a_device_is_named(tmp_path, profile, device):
    assert Store(tmp_path, profile).settings.model.device == device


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


def test_a_store_of_format_3_opens_whole(root, tmp_path):
    folder = shutil.copytree(root / "tests/released/93838e2/files/store", tmp_path / "store")
    store = Store(folder, retrieval_method="lexical")
    before = store.memories()["dates"]
    assert (before.chat, before.end, len(before.shots)) == (True, "<|im_end|>", 8)
    store.controller("dates").save(tmp_path / "copy.safetensors", before.frame)
    assert store.add(tmp_path / "copy.safetensors").frame == before.frame
    assert Store(folder).memories()["dates"] == before


def test_the_commands(cli, tiny, root, tmp_path):
    where, dates = ("--store", tmp_path / "s"), root / "examples/memory/dates.jsonl"
    assert "holds no memories" in cli("memory", "ask", "Hi", *where).err
    added = cli("memory", "add", dates, "--model", tiny(), "--steps", 2, *where)
    assert added.out.startswith(
        "Stored dates, version 1: fitted on 8 of 48 rows in 2 steps; it answers"
    )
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
