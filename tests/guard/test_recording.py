import json
import random
import runpy
import shutil
from dataclasses import replace

import meme_core
import pandas as pd
import pytest

from memfront import InputError, RunError, guard
from memfront.core import paths
from memfront.core.profiles import Profile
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
    assert len(mock.calls) == 3 and len(path.read_text().splitlines()) == len(whole)
    assert not found.lacks("puzzles") and "Who " in found.page()
    assert {(r.sample > 0, r.text[:3]) for r in found.replies.itertuples()} == {
        (False, "0.0"), (True, "0.7"),
    }  # fmt: skip


@pytest.fixture
def small(mock, tmp_path, monkeypatch):
    """Records the puzzles as `reproduce` does, from the mock."""
    monkeypatch.setattr(recording, "PLAN", SMALL)
    monkeypatch.setattr(recording, "solve_all", lambda *_: None)
    mock.most_choices, mock.say = 1, lambda *_: "Answer: Ada"

    def make(fresh=False, **more):
        profile = Profile("full", ("m",), mock.url, recordings=str(tmp_path), **more)
        return guard.Recording(*recording.folders_for(profile, fresh))

    return make


def test_fresh_keeps_the_stored_replies_until_their_replacements_exist(small, mock):
    small()
    mock.respond = lambda _: (404, "gone")
    with pytest.raises(RunError, match="gone"):
        small(fresh=True)
    assert set(small().replies.text) == {"Answer: Ada"}
    mock.respond, mock.say = mock.complete, lambda *_: "Answer: Bo"
    assert set(small(fresh=True).replies.text) == set(small().replies.text) == {"Answer: Bo"}


def test_a_dropped_temperature_and_a_filtered_prompt_are_in_the_notes(small, mock):
    first = []

    def respond(asked):
        if "temperature" in asked:
            return 400, "Unsupported parameter: 'temperature'"
        first.append(asked["seed"])
        return (400, "filtered") if asked["seed"] == first[0] else mock.complete(asked)

    mock.respond = respond
    found = small()
    assert "no reply is greedy" in found.notes[0] and found.notes[-1].startswith(
        "The server withheld 1"
    )
    assert not found.lacks("puzzles") and len(found.replies) == 13
    assert small().notes == found.notes


def test_a_model_that_reasons_can_be_given_room(small, mock):
    def respond(asked):
        status, body = mock.complete(asked)
        if "ONLY" in str(asked) and asked["max_tokens"] < 2000:
            body["choices"] = [{"message": {"content": ""}, "finish_reason": "length"}]
        return status, body

    mock.respond = respond
    cut = (small().scores().status == "cut_off").sum()
    mock.calls.clear()
    found = small(max_tokens=2000).checked()
    assert 0 < cut == sum(call["max_tokens"] == 2000 for call in mock.calls) < 14
    assert "cut_off" not in set(found.replies.status) and "2,000 tokens" in found.notes[-1]


@pytest.mark.parametrize(
    ("device", "works", "dtype"),
    [("cpu", True, "int8"), ("cpu", False, "auto"), ("cuda", True, "auto")],
)
def test_full_takes_int8_only_where_it_works_and_no_gpu_is_used(monkeypatch, device, works, dtype):
    def stop(_, profile, __):
        raise RunError(profile.dtype)

    monkeypatch.setattr("memfront.core.models._device", lambda _: device)
    monkeypatch.setattr("memfront.core.models._commit", lambda *_: "commit")
    monkeypatch.setattr("memfront.guard.backends.int8.is_supported", lambda: works)
    monkeypatch.setattr(recording.defaults, "model", stop)
    with pytest.raises(RunError, match=dtype):
        recording.folders_for(Profile("full"))


def test_ones_own_verifier_and_selector_on_the_shipped_replies():
    def solver(reply, problem):
        assert not problem.has_key
        return guard.verify(guard.extract_answer(reply), problem.question).verified

    def earliest(replies, _):
        return [-place for place in range(len(replies))]

    shipped = guard.Recording.of()
    right = shipped.best_of_n("puzzles", lambda *case: solver(*case)).set_index("selector").accuracy
    assert right["<lambda>"] == pytest.approx(right["solver"], abs=0.04)
    assert right["greedy"] == pytest.approx(shipped.right("puzzles").M0.mean())
    right = shipped.best_of_n("puzzles", selector=earliest).set_index("selector").accuracy
    assert right["first"] <= right["earliest"] < right["first"] + 0.1
    with pytest.raises(InputError, match=r"selector max raised TypeError"):
        shipped.best_of_n("puzzles", selector=max)


def test_a_recording_is_rescored_with_a_verifier(small, cli, tmp_path):
    (own := tmp_path / "v.py").write_text("def f(reply, problem):\n    return len(reply)")
    done = cli("guard", "rescore", small().folder, "--verifier", f"{own}:f", "--json")
    picks = {(row["task"], row["selector"], row["n"]) for row in json.loads(done.out)["selectors"]}
    assert ("puzzles, sampled", "verifier", 4) in picks


def test_only_what_the_model_knows_is_asked_again_and_no_question_is_stored(mock, tmp_path):
    rows = [
        {"question": f"Riddle {n}?", "answer": {"value": f"key{n}", "aliases": []}}
        for n in range(6)
    ]
    (tmp_path / "trivia_qa").mkdir()
    (tmp_path / "trivia_qa/validation.jsonl").write_text(
        "\n".join(map(json.dumps, rows + rows[:2]))
    )
    mock.say = lambda asked, _: "Answer: key4" if "Riddle 4" in str(asked) else "Answer: pass"
    found = recorded(tmp_path / "made", guard.Server("m", mock.url), experiment.SECOND, tmp_path)
    assert found.progress.recorded.tolist() == found.progress.planned.tolist() == [6, 3]
    assert found.right("known_trivia").to_numpy().tolist() == [[1, 1, 1]]
    stored = "".join(path.read_text() for path in found.folder.rglob("*.*"))
    assert "Riddle" not in stored and "key3" not in stored and mock.url not in stored
    assert found.checked().notes == [
        "The questions differ from ours on known_trivia; trivia_screen."
    ]


def test_the_notebook_runs_on_a_model_that_knows_no_trivia(mock, root, tmp_path, monkeypatch):
    (tmp_path / "trivia_qa").mkdir()
    row = {"question": "Riddle?", "answer": {"value": "key", "aliases": []}}
    (tmp_path / "trivia_qa/validation.jsonl").write_text(json.dumps(row))
    mock.most_choices, mock.say = 1, lambda *_: "Answer: Ada"
    tasks = ("trivia_screen", "known_trivia", "rewording", "direct")
    plan = [replace(part.at_most(2), skip=0) for part in experiment.PLAN if part.task in tasks]
    found = recorded(tmp_path / "made", guard.Server("m", mock.url), plan, tmp_path)

    monkeypatch.setenv("MEMFRONT_OUT", str(tmp_path / "out"))
    monkeypatch.setattr(recording, "shipped", lambda: [found.folder])
    changes = runpy.run_path(root / "notebooks/41_guard_factorial.py")["changes"]
    measured = changes.dropna(subset="difference").comparison
    assert measured.tolist() == ["Puzzles: the question decides, against only the facts"]


def test_a_recording_in_one_file_resumes_without_a_call(mock, root, empty_cache, monkeypatch):
    name = "HuggingFaceTB/SmolLM3-3B"
    key = "a" * 64
    kept = empty_cache / "results/guard" / key
    shutil.copytree(root / "tests/released/f7b1e80/files/recording", kept)
    made = json.loads((kept / "manifest.json").read_text())
    (kept / "manifest.json").write_text(
        json.dumps(made | {"models": {name: {"backend": "server"}}})
    )
    monkeypatch.setattr(recording, "PLAN", SMALL)
    monkeypatch.setattr(recording, "solve_all", lambda *_: None)
    found = guard.Recording.of(Profile("full", (name,), mock.url))
    old = guard.Recording(kept)
    assert list(found.replies.text) == list(old.replies.text) and not mock.calls


@pytest.mark.parametrize(("task", "chance"), [("puzzles", 1 / 3), ("grids", 1 / 36)])
def test_the_guessers_score_what_chance_predicts(mock, tmp_path, task, chance):
    plan = [replace(p, problems=20, strategies="M0") for p in experiment.PLAN if p.name == task]
    right = recorded(tmp_path, guard.Server("m", mock.url), plan).right(task, "guessers").mean()
    assert right.pool == pytest.approx(chance, rel=0.3)
    assert right.solver == right.oracle == pytest.approx(1 - (1 - chance) ** 4, rel=0.3)


@pytest.mark.parametrize("change", [{"strategies": "M0"}, {"name": None}])
def test_a_recording_of_another_experiment_is_refused(tmp_path, change):
    made = json.loads(paths.recorded("guard/manifest.json").read_text("utf-8"))
    (tmp_path / "manifest.json").write_text(json.dumps(made))
    assert guard.Recording(tmp_path).checked()
    made["parts"][0] |= change
    (tmp_path / "manifest.json").write_text(json.dumps(made))
    with pytest.raises(InputError, match="manifest.json.*other settings"):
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
        ours = scoring.grade(sample.reply, sample.problem)
        assert ours.paper_correct == (theirs.correct and ours.status != "cut_off")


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
