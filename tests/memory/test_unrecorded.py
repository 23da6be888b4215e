"""Notebooks 30 and 33 while their long recordings are under way, and once they are whole."""

import runpy
import shutil
from dataclasses import replace

import pytest

from memfront.core import paths, recordings
from memfront.core.profiles import Profile
from memfront.memory.studies import recording
from memfront.report import results, summary
from memfront.report.layout import Layout


def skilled(part, rows):
    """A memory of ARC-Easy's stand-in is always right. All else gives the first choice."""
    right = 1 if part.startswith("mc memory") else 1 * (rows["gold"] == 0)
    return rows.assign(right=right, task=rows["task"].map({"mc": "arc_easy", "yesno": "boolq"}))


def level_with_rank_1(part, rows):
    """Each method is best at its middle rate. The memory keeps up with rank 1, but not rank 8."""
    _, method, split, number = part.split()
    if split == "tuning":
        return rows.assign(exact=int(number == "0.01"))
    right = {"memory": 20 + int(number) % 2, "lora_1": 20, "lora": 30}[method]
    return rows.assign(exact=[int(row < right) for row in range(len(rows))])


@pytest.fixture
def states(root, tiny, smol, tmp_path, monkeypatch):
    """Record a small plan with planted marks, and run its notebook part-way and at the end."""

    def run(notebook, name, plan, planted):
        shutil.copytree(paths.recorded("memory"), tmp_path / "memory", dirs_exist_ok=True)
        shutil.rmtree(folder := tmp_path / "memory" / name, ignore_errors=True)
        monkeypatch.setattr(paths, "recorded", tmp_path.joinpath)
        monkeypatch.setitem(recording.STUDIES, name, lambda profile: plan)
        monkeypatch.setenv("MEMFRONT_PROFILE", "smoke")
        monkeypatch.setenv("MEMFRONT_OUT", str(tmp_path / "out"))
        stops = [plan.parts[3]]

        def measure(part, earlier):
            if part in stops:
                raise KeyboardInterrupt(stops.pop())
            return planted(part, plan.measure(part, earlier))

        def stored():
            runpy.run_path(str(root / "notebooks" / f"{notebook}.py"))
            return results.load(Layout(tmp_path / "out"))

        work = folder, "command", {"settings": {"model": "ours/tiny"}}, plan.parts, measure
        with pytest.raises(KeyboardInterrupt):
            recordings.record(*work)
        partial = stored()
        recordings.record(*work)
        return partial, stored()

    return run


def verdicts(stored, start):
    claims = results.claims(stored)
    return claims[claims["id"].str.startswith(start)]


def test_a_skill_is_judged_only_when_whole(states, tiny):
    plan = recording.plan("skill", Profile("smoke", (tiny("chat"),), device="cpu"))
    plan = replace(plan, settings=plan.settings.change(eval_per_task=24, steps=1))
    partial, whole = states("30_memory_controllers", "skill", plan, skilled)
    waiting, judged = (verdicts(stored, "memory.skill") for stored in (partial, whole))
    assert list(waiting["verdict"]) == ["not_run"] * 2
    assert waiting["note"].str.endswith("3 of 14 parts are recorded.").all()
    assert list(judged["verdict"]) == ["consistent", "inconclusive"]
    assert list(judged["model"]) == ["ours/tiny"] * 2 and list(judged["placebo"]) == [0, 0]
    before, after = (
        summary.tradeoff_points(stored)["title"].iloc[0] for stored in (partial, whole)
    )
    assert "135M" in before and "not shown" in before
    assert after.startswith("On tiny, a memory holds more")
    assert after.endswith("on ARC-Easy, but is not shown to on BoolQ")


def test_lora_is_judged_only_when_whole(states, tiny):
    pytest.importorskip("peft")
    plan = recording.plan("rivals", Profile("smoke", (tiny("chat"),), device="cpu"))
    grids = dict.fromkeys(plan.candidates, (0.001, 0.01, 0.1))
    plan = replace(plan, settings=plan.settings.change(eval_per_task=32), seeds=4, candidates=grids)
    partial, whole = states("33_memory_worth", "rivals", plan, level_with_rank_1)
    waiting, judged = (verdicts(stored, "memory.matches") for stored in (partial, whole))
    assert list(waiting["verdict"]) == ["not_run"] * 2
    assert list(judged["measured"]) == pytest.approx([0.5 / 32, -9.5 / 32], abs=1e-5)
    assert list(judged["verdict"]) == ["consistent", "differs"]
    before, after = (results.findings(stored).query("headline") for stored in (partial, whole))
    assert before["statement"].item().endswith("still to be run")
    assert after["id"].item() == "memory.beside_lora"
    said = results.sentences(next(after.itertuples()))
    assert "told apart from one rank (its lead over rank 8). On ours/tiny: " in said
