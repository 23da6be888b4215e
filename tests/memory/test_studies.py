"""The further studies, at smoke size on a tiny model."""

import itertools
import json
import random
import re
import runpy
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from memfront import memory
from memfront.core import files, kept, models, paths, recordings, stats, style
from memfront.core.errors import InputError, RunError
from memfront.core.profiles import Profile
from memfront.memory import settings
from memfront.memory.analysis import contrasts, follow_ups
from memfront.memory.model import fitting, gated
from memfront.memory.protocol import controls
from memfront.memory.studies import lora, recording, shuffled, worth
from memfront.memory.tasks import benchmarks, generated
from memfront.memory.tasks.examples import fingerprint


@pytest.fixture
def smoke(tiny):
    return Profile("smoke", (tiny("chat"),), device="cpu")


@pytest.mark.parametrize(("name", "parts"), [("skill", 14), ("rivals", 12), ("shuffled", 2)])
def test_a_stopped_recording_goes_on_fit_by_fit(smoke, tmp_path, monkeypatch, name, parts):
    pytest.importorskip("peft")
    plan, measured = recording.plan(name, smoke), []
    measure, stop = type(plan).measure, plan.parts[-1]

    def stopping_once(self, part, earlier):
        measured.append(part)
        if part == stop and measured.count(stop) == 1:
            raise KeyboardInterrupt
        return measure(self, part, earlier)

    monkeypatch.setattr(type(plan), "measure", stopping_once)
    with pytest.raises(KeyboardInterrupt):
        recording.record(name, smoke, tmp_path, "command")
    partial = recordings.read(tmp_path / name)
    assert not partial.complete and repr(partial) == f"{parts - 1} of {parts} parts are recorded."
    assert recording.record(name, smoke, tmp_path, "command").complete
    assert measured == [*plan.parts, stop]
    with pytest.raises(InputError, match="another plan"):
        recording.record(name, replace(smoke, dtype="bf16"), tmp_path, "command")


@pytest.mark.parametrize("name", recording.STUDIES)
def test_a_committed_recording_follows_the_full_profiles_plan(name):
    found, plan = (
        recordings.read(paths.recorded("memory") / name),
        recording.plan(name, Profile("full")),
    )
    assert found.complete == bool(recording.studies(name, Profile()))
    recorded = found.manifest["plan"]
    planned = files.plain(vars(plan) | {"settings": plan.settings.shareable()})
    for described in (recorded, planned):
        for resolved in ("data_dir", "revision", "tokenizer_revision", "dtype"):
            del described["settings"][resolved]
    if name == "skill":  # it was recorded on all the rows of our samples, which are as many
        recorded["settings"]["eval_per_task"] = len(found.rows.query("part == 'boolq base 0'"))
    assert recorded == planned


def test_the_placebo_keeps_each_controllers_size_and_is_no_help():
    (shipped,) = recording.benchmarks(Profile())
    for name, real in shipped.real.controllers.items():
        dealt = shipped.placebo.controllers[name]
        assert sorted(dealt.raw) == sorted(real.raw)
        assert abs(np.corrcoef(dealt.raw, real.raw)[0, 1]) < 0.05
    assert contrasts.beyond_scrambled(shipped, "gold_memory").low > 0
    scrambled = SimpleNamespace(real=shipped.placebo, placebo=shipped.placebo)
    assert contrasts.beyond_scrambled(scrambled, "gold_memory").value == 0
    assert list(contrasts.falls(scrambled, "gold_memory"))[-1]["fall_in_loss_low"] < 0


def test_a_memory_that_says_yes_is_not_told_from_the_commonest_answer():
    boolq = follow_ups.choices(memory.Results.recorded()).set_index("task").loc["boolq"]
    assert (boolq["same_pick"], boolq["chance"]) == (62 / 64, 0.5)
    assert boolq["memory_beyond_commonest_low"] < 0 < boolq["memory_beyond_commonest_high"]


def test_the_fit_is_the_unit_of_a_lead():
    rows = recording.studies("rivals", Profile())[0].rows
    (found,) = stats.estimates(
        follow_ups.leads(rows).query("task == 'all' and rival == 'lora'"), "lead"
    )
    by_fit = rows.query("split == 'test'").groupby(["method", "task", "seed"])["exact"].mean()
    assert found == pytest.approx(stats.mean(by_fit["memory"] - by_fit["lora"]))


def test_a_skill_must_show_beyond_both_rows_and_fits():
    def planted(memories):
        gold = np.arange(200) % 2
        picked = {"base": 0 * gold, "few_shot": gold, "shuffled": 0 * gold}
        frames = [
            pd.DataFrame({"gold": gold, "right": 1 * (p == gold), "row": range(200)}).assign(
                task="t", condition=condition, seed=seed, choices=2
            )
            for seed, learnt in enumerate(memories)
            for condition, p in (picked | {"memory": gold * learnt}).items()
        ]
        return follow_ups.skills(pd.concat(frames)).iloc[0]

    always, once, never = planted([1, 1, 1]), planted([1, 0, 0]), planted([0, 0, 0])
    assert (always["chance"], always["commonest"], always["gain"]) == (0.5, 0.5, 0.5)
    assert always["beyond_shuffled_low"] > 0.4 and always["memory_beyond_commonest_low"] > 0.4
    assert (always["beyond_few_shot"], never["beyond_few_shot"]) == (0, -0.5)
    assert once["gain_low"] < 0 < once["gain"] and never["gain_low"] < never["gain"] == 0


@pytest.fixture
def shrunk(monkeypatch, shared, tiny, tmp_path):
    """The full profile on a tiny model, with a few short rows."""
    sizes = {
        "train_per_task": 2,
        "eval_per_task": 2,
        "steps": 1,
        "control_steps": 1,
        "control_rows": 1,
    }
    monkeypatch.setitem(settings.PROFILES, "full", settings.PROFILES["full"] | sizes)
    monkeypatch.setattr(controls, "MAX_NEW_TOKENS", 2)
    data, folder = str(shared / "datasets"), str(tmp_path / "recordings")
    return Profile("full", (tiny("chat"),), device="cpu", data_dir=data, recordings=folder)


def test_a_readers_run_comes_first_and_can_be_handed_over(shrunk, embedder, tmp_path, monkeypatch):
    own, shipped = recording.benchmarks(shrunk)
    assert [run.about for run in (own, shipped)] == [
        {"model": shrunk.models[0], "basis": "computed"},
        {"model": models.SMOL_135M, "basis": "recorded"},
    ]
    with pytest.raises(InputError, match="other settings"):
        recording.benchmarks(replace(shrunk, dtype="bf16"))
    recording.studies("shuffled", shrunk)

    folder = kept.folder(shrunk, "memory", shrunk.models[0])
    stored = b"".join(path.read_bytes() for path in folder.rglob("*.*"))
    asked = [
        row
        for task in benchmarks.load(recording.plan("shuffled", shrunk).settings)
        for row in task.train + task.evaluation
    ]
    assert not any(row.plain_query[:20].encode() in stored for row in asked)

    monkeypatch.setattr(models, "resolve", None)  # the receiver has no model
    theirs = Profile(recordings=str(tmp_path / "theirs"))
    kept.add(folder, theirs)
    for found in (recording.benchmarks(theirs), recording.studies("shuffled", theirs)):
        assert [source.model for source in found] == [models.SMOL_135M, shrunk.models[0]]
    (damaged,) = (tmp_path / "theirs").glob("*/memory/placebo/rows.csv")
    damaged.write_bytes(damaged.read_bytes()[:-9])
    with pytest.raises(InputError, match="placebo.rows.csv: this file has changed"):
        recording.benchmarks(theirs)


def test_a_recording_of_another_plan_is_refused(cli, smoke, tmp_path):
    reader = Profile(recordings=str(tmp_path))
    with kept.recording(folder := kept.folder(reader, "memory", "small")):
        recording.record("shuffled", smoke, folder, "command")
    with pytest.raises(InputError, match="shuffled: this recording follows another plan"):
        recording.studies("shuffled", reader)
    refused = cli("reproduce", "--only=31", "--recording", folder.parent, "--out", tmp_path / "out")
    assert refused.code == 2 and "another plan" in refused.err and not (tmp_path / "out").exists()


def test_a_long_run_says_its_size_first(cli):
    asked = ("reproduce", "--profile=full", "--dry-run", "--json", "--model=a", "--model=b")
    said = cli(*asked, "--only=memory")
    sizes = {"benchmark": 10, "shuffled": 6, "skill": 12, "lookalikes": 12, "rivals": 123}
    assert json.loads(said.out)["fits"] == {name: {"a": n, "b": n} for name, n in sizes.items()}
    assert "rivals makes 123 fits on b" in said.err
    assert list(json.loads(cli(*asked, "--only=31").out)["fits"]) == ["benchmark"]
    assert sizes["benchmark"] == len(memory.Results.recorded().controllers)


@pytest.mark.parametrize("name", ["skill", "rivals"])
def test_the_plans_command_records(root, tiny, tmp_path, monkeypatch, capsys, name):
    pytest.importorskip("peft")
    command = runpy.run_path(str(root / "benchmarks/memory_record.py"))["main"]
    monkeypatch.setenv("MEMFRONT_MODELS", tiny("chat"))
    monkeypatch.setenv("MEMFRONT_DEVICE", "cpu")
    monkeypatch.setattr(sys, "argv", ["record", name])
    with pytest.raises(SystemExit):  # another model is never recorded as ours
        command()
    sys.argv += ["--profile=smoke", f"--out={tmp_path}"]
    command()
    assert recordings.read(tmp_path / name).complete


def test_each_model_is_kept_apart_and_recorded_once(smoke, tiny, tmp_path, monkeypatch):
    small, measured = recording.plan("shuffled", smoke), []

    def planned(profile):
        return replace(small, settings=small.settings.change(model=profile.models[0]))

    def measure(self, part, earlier):
        measured.append(self.settings.model.name)
        if len(measured) > 9:
            raise RunError("the machine is full")
        return pd.DataFrame({"row": [len(measured)]})

    monkeypatch.setitem(recording.STUDIES, "shuffled", planned)
    monkeypatch.setattr(type(small), "measure", measure)
    both = Profile("full", (tiny("chat"), tiny()), recordings=str(tmp_path))
    assert recording.own("shuffled", both) == recording.own("shuffled", both)
    assert len(kept.found(both, "memory")) == 2 and len(measured) == 4
    recording.own("shuffled", both, fresh=True)
    assert measured == 2 * [tiny("chat"), tiny("chat"), tiny(), tiny()]
    with pytest.raises(RunError):  # one part into its replacement
        recording.own("shuffled", both, fresh=True)
    stored = [recordings.read(folder / "shuffled") for folder in kept.found(both, "memory")]
    assert [list(found.rows["row"]) for found in stored] == [["5", "6"], ["7", "8"]]


@pytest.mark.parametrize("split", ["train", "test"])
def test_a_recording_resumes_only_on_the_rows_that_it_began_with(
    shrunk, tmp_path, monkeypatch, split
):
    def measure(self, part, earlier):
        if part == "boolq":
            raise RunError("stopped")
        return pd.DataFrame({"row": [fingerprint(self.data()[0].evaluation[0].prompt)]})

    for name in ("arc_easy", "boolq"):
        shutil.copytree(Path(shrunk.data_dir, name), tmp_path / "other" / name)
    path = tmp_path / f"other/arc_easy/{split}.jsonl"
    path.write_bytes(b"".join(path.read_bytes().splitlines(True)[:50]))
    monkeypatch.setattr(shuffled.Shuffled, "measure", measure)
    for _ in range(2):
        with pytest.raises(RunError, match="stopped"):
            recording.record("shuffled", shrunk, tmp_path, "command")
    with pytest.raises(InputError, match="begun on other rows"):
        recording.record(
            "shuffled", replace(shrunk, data_dir=str(tmp_path / "other")), tmp_path, ""
        )


def test_the_shipped_skill_study_resumes_on_its_own_rows(shared, tmp_path, monkeypatch):
    shutil.copytree(paths.recorded("memory/skill"), tmp_path / "skill")
    whole = recordings.read(tmp_path / "skill")
    files.write_json(
        tmp_path / "skill/manifest.json", whole.manifest | {"done": whole.manifest["done"][:-1]}
    )
    pinned = dict.fromkeys(
        ("revision", "tokenizer_revision"), whole.manifest["plan"]["settings"]["revision"]
    )
    monkeypatch.setattr(models, "resolve", lambda spec: replace(spec, **pinned))
    monkeypatch.setattr(
        shuffled.Skill, "measure", lambda _, part, __: whole.rows[whole.rows["part"] == part]
    )
    full = Profile("full", dtype="bfloat16", data_dir=str(shared / "datasets"))
    assert [len(task.evaluation) for task in recording.plan("skill", full).data()] == [200, 200]
    assert recording.record("skill", full, tmp_path, "command").rows.equals(whole.rows)


def test_a_study_that_has_been_dropped_does_not_spoil_a_recording(tmp_path):
    with kept.recording(folder := tmp_path / "model/memory"):
        for name in ("worth", "shuffled"):
            shutil.copytree(paths.recorded("memory/shuffled"), folder / name)
    recording.check(folder)
    assert len(recording.studies("shuffled", Profile(recordings=str(tmp_path)))) == 2


def test_a_skills_test_rows_each_hold_something_unseen(skills):
    def parts(row):
        return set(re.findall(r"[\w.]+\w|\w", row.asked.replace(".log", "").replace(".csv", "")))

    for skill in [*skills["SKILLS"], *skills["LABELLING"]]:
        train, test = skills["draw"](skill, 200, False), skills["draw"](skill, 32, True)
        assert not {row.asked for row in train} & {row.asked for row in test}
        known = set().union(*map(parts, train))
        assert np.mean([bool(parts(row) - known) for row in test]) > 0.8  # a minute may be an hour


def test_shuffling_keeps_the_form_of_the_answers_and_loses_their_truth():
    rows = generated.task("mc", 200, 1, random.Random(0), True).train
    dealt = shuffled.shuffle_labels(rows, random.Random(0))
    before, after = ([e.choices.index(e.completion) for e in part] for part in (rows, dealt))
    assert sorted(before) == sorted(after) and 0.15 < np.mean(np.equal(before, after)) < 0.35


def test_the_real_plans_find_their_rows(shared):
    full = Profile("full", data_dir=str(shared / "datasets"))
    tasks = recording.plan("lookalikes", full).tasks(2)
    assert [(len(task.train), len(task.evaluation)) for task in tasks] == [(128, 32)] * 4
    prompts = [e.prompt for task in tasks for e in task.train + task.evaluation]
    assert len(set(prompts)) >= len(prompts) - 2  # MBPP repeats a text or two under other ids
    assert recording.plan("shuffled", full).settings == memory.Settings.for_profile(full)


def test_lookalikes_equal_a_benchmark_run_of_the_pair(smoke):
    plan = recording.plan("lookalikes", smoke)
    pairs = follow_ups.collisions(plan.measure("seed 1", None)).set_index("pair")
    assert list(pairs["kind"]) == ["alike", "alike", "unlike", "unlike"]
    lexical = plan.settings.change(retrieval_method="lexical", retrieval_compare_methods=())
    run = memory.run(lexical, plan.tasks(1)[:2])
    nll = memory.tables.summary(run).pivot(index="task_id", columns="condition", values="nll")
    cosine = memory.tables.composition_report(run)["pairs"][0]["gate_cosine"]
    expected = [cosine, (nll["composed_all_memories"] - nll["gold_memory"]).mean()]
    assert list(pairs.loc["code_a + code_b", ["cosine", "rise"]]) == pytest.approx(expected, 1e-3)
    assert style.pictures(memory.plots.collisions(pairs.reset_index(), "Title"), "png")


def test_the_wider_comparison_tunes_on_rows_that_no_test_uses():
    plan = recording.plan("rivals", Profile("full"))
    assert len(plan.parts) == len(set(plan.parts)) == 3 * (17 + 3 * 8)
    for skill, seed in itertools.product(plan.tasks, range(plan.seeds)):
        train, tuning, test = (set(rows) for rows in plan.rows(skill, seed))
        assert len(train | tuning | test) == 200 + 24 + 32
    recorded = recording.studies("rivals", Profile())[0].rows.query("part == 'grams memory test 0'")
    assert list(recorded["row"]) == [fingerprint(row.asked) for row in plan.rows("grams", 0)[2]]


def test_tuning_prefers_exact_replies_and_then_a_lower_loss():
    lines = [("a", 1, 0, 1.0), ("a", 2, 1, 9.0), ("b", 1, 1, 5.0), ("b", 2, 1, 4.0), ("b", 3, 0, 0)]
    tried = pd.DataFrame(lines, columns=["method", "setting", "exact", "loss"])
    assert worth.best(tried) == {"a": 2, "b": 2}


@pytest.mark.parametrize("style", ["llama", "fused", "unlisted"])
def test_lora_learns_and_leaves_the_model_as_it_was(tiny, style):
    pytest.importorskip("peft")
    spec = models.resolve(models.ModelSpec(tiny(style), device="cpu"))
    model, recipe = gated.load(spec), memory.Settings().change(steps=20, lr=0.01).recipe
    rows, names = [model.encode("a", " b", 9)], list(model.model.state_dict())
    before = model.losses(rows)[0]
    adapter = lora.fit((fitting.Job("lora", spec, recipe, (memory.Example("a", " b"),)), 8, 0, ""))
    with lora.adapted(model.model, adapter):
        assert model.losses(rows)[0] < 0.7 * before
    assert model.losses(rows)[0] == before and list(model.model.state_dict()) == names
    assert not any(weight.requires_grad for weight in model.model.parameters())


def test_a_comparison_reaches_its_tables_and_its_figure(smoke, tmp_path):
    pytest.importorskip("peft")
    rows = recording.record("rivals", smoke, tmp_path, "command").rows
    tuning, test = (rows[rows["split"] == split] for split in ("tuning", "test"))
    assert not set(tuning["row"]) & set(test["row"])
    rows = worth.with_commonest(recording.plan("rivals", smoke), rows)
    costs = follow_ups.worth(rows).set_index("method")
    assert dict(costs["setting"][costs["at_edge"]]) == worth.best(tuning)  # a grid of two
    a_rank = 4 * 3 * (32 + 32 + 32 + 16)  # three blocks' queries and values
    assert list(costs["stored_bytes"][["memory", "lora"]]) == [8 * 96, 8 * a_rank]
    assert costs["stored_bytes"]["lora_1"] == a_rank
    planted = follow_ups.leads(rows.assign(exact=1 * (rows["method"] == "lora")))
    assert list(planted["lead"]) == list(-1 * (planted["rival"] == "lora"))
    assert style.pictures(memory.plots.worth(costs.reset_index(), "Title"), "png")
