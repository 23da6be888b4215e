"""The further studies, at smoke size on a tiny model."""

import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from memfront import memory
from memfront.core import files, models, paths, recordings, style
from memfront.core.errors import InputError
from memfront.core.profiles import Profile
from memfront.memory.analysis import follow_ups
from memfront.memory.model import fitting, gated
from memfront.memory.studies import lora, recording, shuffled, worth
from memfront.memory.tasks import generated, skills


@pytest.fixture
def smoke(tiny):
    return Profile("smoke", (tiny("chat"),), device="cpu")


def test_a_stopped_recording_says_so_and_goes_on(smoke, tmp_path, monkeypatch):
    plan, measure, measured = recording.plan("shuffled", smoke), shuffled.Shuffled.measure, []
    assert "not been recorded" in repr(recording.read(tmp_path))

    def stopping_once(self, part):
        measured.append(part)
        if measured == ["mc", "yesno"]:
            raise KeyboardInterrupt
        return measure(self, part)

    monkeypatch.setattr(shuffled.Shuffled, "measure", stopping_once)
    with pytest.raises(KeyboardInterrupt):
        recording.record(plan, tmp_path, "command")
    partial = recording.read(tmp_path)
    assert not partial.complete and "Only 1 of this experiment's 2 parts" in repr(partial)
    whole = recording.record(plan, tmp_path, "command")
    assert whole.complete and measured == ["mc", "yesno", "yesno"]
    assert whole.rows.groupby(["task", "condition"]).size().tolist() == [4] * 8
    assert list(follow_ups.format_shares(whole.rows)["rows"]) == [4, 4]
    with pytest.raises(InputError, match="another plan"):
        recording.record(replace(plan, shuffles=3), tmp_path, "command")


def test_an_unfinished_recording_decides_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "ROOT", tmp_path)
    with pytest.raises(InputError, match="shuffled: this recording is unfinished"):
        recording.obtain("shuffled", Profile())


@pytest.mark.parametrize("name", recording.STUDIES)
def test_a_committed_recording_follows_the_full_profiles_plan(name):
    path = paths.recorded("memory") / name / "manifest.json"
    assert recording.obtain(name, Profile()).complete
    recorded, plan = recordings.read_manifest(path)["plan"], recording.plan(name, Profile("full"))
    planned = files.plain(vars(plan) | {"settings": plan.settings.shareable()})
    for described in (recorded, planned):
        del described["settings"]["data_dir"], described["settings"]["revision"]
    assert recorded == planned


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
    pairs = follow_ups.collisions(plan.measure("seed 1")).set_index("pair")
    assert list(pairs["kind"]) == ["alike", "alike", "unlike", "unlike"]
    lexical = plan.settings.change(retrieval_method="lexical", retrieval_compare_methods=())
    run = memory.run(lexical, plan.tasks(1)[:2])
    nll = memory.tables.summary(run).pivot(index="task_id", columns="condition", values="nll")
    cosine = memory.tables.composition_report(run)["pairs"][0]["gate_cosine"]
    expected = [cosine, (nll["composed_all_memories"] - nll["gold_memory"]).mean()]
    assert list(pairs.loc["code_a + code_b", ["cosine", "rise"]]) == pytest.approx(expected, 1e-3)
    assert style.pictures(memory.plots.collisions(pairs.reset_index(), "Title"), "png")


@pytest.mark.parametrize("skill", skills.SKILLS)
def test_no_question_serves_twice_in_the_full_comparison(skill):
    plan = recording.plan("worth", Profile("full"))
    drawn = [plan.rows(skill, seed) for seed in range(plan.seeds)]
    questions = [e.asked for train, _, test in drawn for e in train + test]
    questions += [e.asked for e in drawn[0][1]]
    assert len(set(questions)) == len(questions) == 3 * (96 + 48) + 24
    assert len(set(map(len, plan.candidates.values()))) == 1


def test_tuning_prefers_exact_replies_and_then_a_lower_loss():
    lines = [("a", 1, 0, 1.0), ("a", 2, 1, 9.0), ("b", 1, 1, 5.0), ("b", 2, 1, 4.0), ("b", 3, 0, 0)]
    tried = pd.DataFrame(lines, columns=["method", "setting", "exact", "loss"])
    assert worth.best(tried) == {"a": 2, "b": 2}


def test_lora_learns_and_leaves_the_model_as_it_was(tiny):
    pytest.importorskip("peft")
    spec = models.resolve(models.ModelSpec(tiny(), device="cpu"))
    model, recipe = gated.load(spec), memory.Settings().change(steps=20, lr=0.01).recipe
    rows, names = [model.encode("a", " b", 9)], list(model.model.state_dict())
    before = model.losses(rows)[0]
    adapter = lora.fit((fitting.Job("lora", spec, recipe, (memory.Example("a", " b"),)), 0, ""))
    with lora.adapted(model.model, adapter):
        assert model.losses(rows)[0] < 0.7 * before
    assert model.losses(rows)[0] == before and list(model.model.state_dict()) == names
    assert not any(weight.requires_grad for weight in model.model.parameters())


def test_the_comparison_reaches_its_tables_and_its_figure(smoke, tmp_path):
    pytest.importorskip("peft")
    rows = recording.record(recording.plan("worth", smoke), tmp_path, "command").rows
    tuning, test = (rows[rows["split"] == split] for split in ("tuning", "test"))
    assert not set(tuning["row"]) & set(test["row"])
    costs = follow_ups.worth(rows).set_index("method")
    assert dict(costs["setting"]) == {"base": 0} | worth.best(tuning)
    lora_bytes = 4 * 3 * lora.RANK * (32 + 32 + 32 + 16)  # three blocks' queries and values
    assert list(costs["stored_bytes"][["base", "memory", "lora"]]) == [0, 8 * 96, lora_bytes]
    assert costs["prompt_tokens"]["few_shot"] > 2 * costs["prompt_tokens"]["memory"]
    planted = rows.assign(exact=(rows["method"] == "lora").astype(int))
    assert list(follow_ups.leads(planted)["lead"]) == [-1, 0, 0] * 2
    assert style.pictures(memory.plots.worth(costs.reset_index(), "Title"), "png")
