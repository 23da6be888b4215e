import json
import random
from dataclasses import replace

import meme_core
import pandas as pd
import pytest

from memfront import InputError, guard
from memfront.core import paths, recordings
from memfront.guard.analysis.recorded import to_decide
from memfront.guard.studies import recording

SMALL = [replace(part, problems=2) for part in recording.PLAN if part.task == "puzzles"]


def test_it_resumes_from_its_file_and_says_what_it_lacks(mock, tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "PLAN", SMALL)
    model, path = guard.Server("m", mock.url), tmp_path / "replies.jsonl"
    mock.most_choices, mock.say = 1, lambda asked, _: f"{asked['temperature']}\nAnswer: Ada"
    recording.record(tmp_path, model, None, SMALL)
    whole = path.read_text().splitlines()
    path.write_text("\n".join(whole[:-3]))
    recording.mark(tmp_path, [model], None, SMALL)
    assert guard.Recording(tmp_path).lacks("puzzles").startswith("3 of the 14")
    mock.calls.clear()
    recording.record(tmp_path, model, None, SMALL)
    recording.mark(tmp_path, [model], None, SMALL)
    assert len(mock.calls) == 3 and sorted(path.read_text().splitlines()) == sorted(whole)
    found = guard.Recording(tmp_path)
    assert not found.lacks("puzzles") and "Who " in found.page()
    assert {(r.sample > 0, r.text[:3]) for r in found.replies.itertuples()} == {
        (False, "0.0"), (True, "0.7"),
    }  # fmt: skip
    path.write_text(whole[0].replace(json.loads(whole[0])["prompt_hash"], "other"))
    with pytest.raises(InputError, match="or differs"):
        recording.mark(tmp_path, [], None, SMALL)


def test_the_plan_in_the_code_is_the_committed_one():
    written = paths.recorded("guard/plan.md").read_text("utf-8")
    made = recordings.read_manifest(paths.recorded("guard/manifest.json"))["parts"]
    shipped = guard.Recording.of()
    for part, noted in zip(recording.PLAN, made, strict=True):
        assert vars(part).items() <= noted.items() and not shipped.lacks(part.name)
        assert f"| {part.prompts} | {part.strategies.replace(',', ', ')} |" in written


def test_the_shipped_marks_follow_from_the_shipped_replies(shared, tmp_path):
    folder, data = paths.recorded("guard"), shared / "datasets"
    (tmp_path / "replies.jsonl").write_bytes((folder / "replies.jsonl").read_bytes())
    recording.mark(tmp_path, [], data)
    for name in ("scores.csv", "puzzles.jsonl"):
        assert (tmp_path / name).read_text() == (folder / name).read_text()
    problems = {problem.id: problem for part in recording.PLAN for problem in part.load(data)}
    for row in guard.Recording.of().replies.itertuples():
        _, (theirs,) = meme_core.best_of_n_from_texts([row.text], problems[row.problem])
        assert theirs.correct == row.paper_correct


def test_an_open_claim_says_how_many_more_problems_it_needs():
    claim = pd.Series({"published": 0, "published_high": float("nan"), "tolerance": 0})
    seen = [1] * 8 + [-1] * 4 + [0] * 38
    more = int(to_decide(pd.Series(seen), claim).split()[6])
    assert to_decide(pd.Series(seen * (1 + more // len(seen))), claim) == ""
    assert to_decide(pd.Series(seen * (more // len(seen))), claim) != ""


def test_the_labelled_replies_are_a_random_draw_from_every_cell():
    labels = pd.read_csv(paths.recorded("guard/labels.csv"), dtype={"problem": str})
    greedy = guard.Recording.of().scores().query("sample == 0")
    drawn = [
        (task, problem, strategy)
        for (task, strategy), cell in greedy.groupby(["task", "strategy"])
        for problem in random.Random(f"{task} {strategy}").sample(sorted(cell.problem), 20)
    ]
    assert sorted(drawn) == sorted(zip(labels.task, labels.problem, labels.strategy, strict=True))
    assert len(drawn) == 300 and set(labels.right) == {0, 1}
