import json
import random
import shutil
from dataclasses import replace

import meme_core
import pandas as pd
import pytest

from memfront import InputError, guard
from memfront.core import cache, paths
from memfront.core.profiles import Profile
from memfront.guard.analysis.recorded import to_decide
from memfront.guard.studies import experiment, recording, scoring

SMALL = [part.at_most(2) for part in experiment.PLAN if part.task == "puzzles"]


def recorded(folder, model, plan=SMALL, data=None):
    recording.mark(folder, model, recording.record(folder, model, data, plan))
    return guard.Recording(folder)


def test_it_resumes_from_its_file_and_says_what_it_lacks(mock, tmp_path):
    model, path = guard.Server("m", mock.url), tmp_path / "replies/puzzles.jsonl"
    mock.most_choices, mock.say = 1, lambda asked, _: f"{asked['temperature']}\nAnswer: Ada"
    recorded(tmp_path, model)
    whole = path.read_text().splitlines()
    path.write_text("\n".join(whole[:-3]))
    silent = recording.Replay("m", model.identity())
    assert recorded(tmp_path, silent).lacks("puzzles").startswith("3 of the 14")
    mock.calls.clear()
    found = recorded(tmp_path, model)
    assert len(mock.calls) == 3 and sorted(path.read_text().splitlines()) == sorted(whole)
    assert not found.lacks("puzzles") and "Who " in found.page()
    assert {(r.sample > 0, r.text[:3]) for r in found.replies.itertuples()} == {
        (False, "0.0"), (True, "0.7"),
    }  # fmt: skip


def test_changed_settings_are_refused(mock, tmp_path):
    recorded(tmp_path, model := guard.Server("m", mock.url))
    with pytest.raises(InputError, match="max_tokens=768"):
        recorded(tmp_path, model, [replace(SMALL[0], max_tokens=5)])


def test_only_what_the_model_knows_is_asked_again_and_no_question_is_stored(mock, tmp_path):
    rows = [
        {"question": f"Riddle {n}?", "answer": {"value": f"key{n}", "aliases": []}}
        for n in range(6)
    ]
    (tmp_path / "trivia_qa").mkdir()
    (tmp_path / "trivia_qa/validation.jsonl").write_text("\n".join(map(json.dumps, rows)))
    mock.say = lambda asked, _: "Answer: key4" if "Riddle 4" in str(asked) else "Answer: pass"
    found = recorded(tmp_path / "made", guard.Server("m", mock.url), experiment.SECOND, tmp_path)
    assert found.progress.recorded.tolist() == found.progress.planned.tolist() == [6, 3]
    assert found.right("known_trivia").to_numpy().tolist() == [[1, 1, 1]]
    stored = "".join(path.read_text() for path in found.folder.rglob("*.*"))
    assert "Riddle" not in stored and "key3" not in stored


def test_a_recording_in_one_file_resumes_without_a_call(mock, root, empty_cache, monkeypatch):
    name = "HuggingFaceTB/SmolLM3-3B"
    key = cache.digest([mock.url, (name, {"backend": "server"})])
    shutil.copytree(
        root / "tests/released/f7b1e80/files/recording", empty_cache / "results/guard" / key
    )
    monkeypatch.setattr(recording, "PLAN", SMALL)
    monkeypatch.setattr(recording, "solve_all", lambda *_: None)
    found = guard.Recording.of(Profile("full", (name,), mock.url))
    old = guard.Recording(empty_cache / "results/guard" / key)
    assert list(found.replies.text) == list(old.replies.text) and not mock.calls


@pytest.mark.parametrize(("task", "chance"), [("puzzles", 1 / 3), ("grids", 1 / 36)])
def test_the_guessers_score_what_chance_predicts(mock, tmp_path, task, chance):
    plan = [replace(p, problems=20, strategies="M0") for p in experiment.PLAN if p.name == task]
    right = recorded(tmp_path, guard.Server("m", mock.url), plan).right(task, "guessers").mean()
    assert right.pool == pytest.approx(chance, rel=0.3)
    assert right.solver == right.oracle == pytest.approx(1 - (1 - chance) ** 4, rel=0.3)


@pytest.mark.parametrize("change", [{"max_tokens": 5}, {"data_hash": "other"}, {"name": None}])
def test_a_recording_of_another_experiment_is_refused(tmp_path, change):
    made = json.loads(paths.recorded("guard/manifest.json").read_text("utf-8"))
    (tmp_path / "manifest.json").write_text(json.dumps(made))
    assert guard.Recording(tmp_path).checked()
    made["parts"][0] |= change
    (tmp_path / "manifest.json").write_text(json.dumps(made))
    with pytest.raises(InputError, match="manifest.json.*other settings or problems"):
        guard.Recording(tmp_path).checked()


def test_the_plan_in_the_code_is_the_committed_one():
    written = paths.recorded("guard/plan.md").read_text("utf-8").splitlines()
    rows = [line for line in written if line.count("|") == 7 and line.startswith("| `")]
    for part, row in zip((*experiment.PLAN, *experiment.SECOND), rows, strict=True):
        assert row.startswith(f"| `{part.name}` |") and row.endswith(f"| {part.max_tokens} |")
        assert f"| {part.prompts} | {part.strategies.replace(',', ', ')} |" in row
    plans = recording.models_for(Profile("full"))
    assert all(shipped.plan == plans[shipped.model] for shipped in guard.Recording.each())


@pytest.mark.parametrize("shipped", guard.Recording.each(), ids=lambda shipped: shipped.model)
def test_the_shipped_marks_follow_from_the_shipped_replies(shared, tmp_path, shipped):
    shutil.copytree(shipped.folder / "replies", tmp_path / "replies")
    facts = json.loads((shipped.folder / "manifest.json").read_text("utf-8"))["models"]
    silent = recording.Replay(shipped.model, facts[shipped.model])
    done = recording.record(tmp_path, silent, shared / "datasets", shipped.plan)
    recording.mark(tmp_path, silent, done)
    for name in ("scores.csv", "placebo.csv", "puzzles.jsonl"):
        assert (tmp_path / name).read_text() == (shipped.folder / name).read_text()
    for sample in (sample for part in done for sample in part.samples):
        _, (theirs,) = meme_core.best_of_n_from_texts([sample.reply.text], sample.problem)
        assert theirs.correct == scoring.grade(sample.reply, sample.problem).paper_correct


def test_an_open_claim_says_how_many_more_problems_it_needs():
    claim = pd.Series({"relation": "gt", "published": 0, "published_high": float("nan")})
    seen = [1] * 8 + [-1] * 4 + [0] * 38
    more = int(to_decide(pd.Series(seen), claim).split()[6])
    assert to_decide(pd.Series(seen * (1 + more // len(seen))), claim) == ""
    assert to_decide(pd.Series(seen * 2), claim) != ""


def test_the_labelled_replies_are_a_random_draw_from_every_cell():
    labels = pd.read_csv(paths.recorded("guard/labels.csv"), dtype={"problem": str})
    greedy = guard.Recording.of().scores().query("sample == 0")
    drawn = [
        (task, problem, strategy)
        for (task, strategy), cell in greedy.groupby(["task", "strategy"])
        if task in [part.name for part in experiment.PLAN[:6]]
        for problem in random.Random(f"{task} {strategy}").sample(sorted(cell.problem), 20)
    ]
    assert sorted(drawn) == sorted(zip(labels.task, labels.problem, labels.strategy, strict=True))
    assert len(drawn) == 300 and set(labels.right) == {0, 1}
