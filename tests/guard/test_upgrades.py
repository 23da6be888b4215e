"""Every study that a release stored opens, and resumes with no call repeated."""

import json
import shutil

import pandas as pd
import pytest

from memfront import guard
from memfront.core import kept
from memfront.core.profiles import Profile
from memfront.guard.backends.sampling import EXAMPLES, SYSTEM_PROMPT
from memfront.guard.studies import experiment, recording

SERVED = ["386cff7/served", "f7b1e80/served", "f7b1e80/templated", "93838e2/served"]
SERVED += ["93838e2/templated", "93838e2/judged", "93838e2/rubric"]


@pytest.fixture
def old(root, tmp_path, monkeypatch, no_figures):
    def copy(study):
        release, name = study.split("/")
        monkeypatch.chdir(
            shutil.copytree(root / "tests/released" / release / "files", tmp_path / "a")
        )
        shutil.copytree(root / "tests/released/inputs", "inputs")
        return tmp_path / "a" / name

    return copy


def marks(scores):
    return sorted(
        zip(scores.problem, scores.strategy, scores["sample"], scores.status, strict=True)
    )


@pytest.mark.parametrize("study", [*SERVED, "386cff7/study", "f7b1e80/study"])
def test_it_opens_with_its_own_rule(old, study):
    folder = old(study)
    assert marks(guard.rescore(folder)) == marks(pd.read_csv(folder / "scores.csv"))


@pytest.mark.parametrize("study", SERVED)
def test_it_resumes_without_a_call_and_then_belongs_to_that_server(old, cli, mock, study):
    folder = old(study)
    before = marks(guard.rescore(folder))
    command = ["guard", "run", "inputs/problems.csv", "--out", folder]
    command += ["--judge-url", mock.url] if (folder / "judgements.jsonl").exists() else []
    for _ in range(2):
        assert cli(*command, "--base-url", mock.url).code == 0 and not mock.calls
        assert marks(guard.rescore(folder)) == before
    cli(*command, "--base-url", f"{mock.url}/other", "--limit", 1)
    assert mock.calls


@pytest.mark.parametrize("study", ["386cff7/study", "f7b1e80/study"])
def test_a_local_study_resumes_without_its_model(old, cli, monkeypatch, study):
    monkeypatch.setattr("memfront.core.models._commit", lambda spec, revision: revision)
    monkeypatch.setattr(guard.LocalModel, "generate", None)
    flags = ["--limit", 2, "--device", "cpu", "--out", old(study)]
    assert cli("guard", "run", "inputs/problems.csv", *flags).code == 0


def test_its_templates_keep_the_system_prompt_and_the_examples(old, cli, mock):
    flags = ["--out", old("93838e2/templated"), "--base-url", mock.url, "--samples", 3]
    assert cli("guard", "run", "inputs/problems.csv", *flags).code == 0
    openings = {(call["messages"][0]["content"], len(call["messages"])) for call in mock.calls}
    assert openings == {(SYSTEM_PROMPT, len(EXAMPLES) + 2)}


def test_a_run_that_was_killed_before_its_manifest_resumes(old, cli, mock):
    folder = old("93838e2/templated")
    for name in ("manifest.json", "scores.csv"):
        (folder / name).unlink()
    flags = ["--strategies", "M0,inputs/terse.txt", "--samples", 2, "--base-url", mock.url]
    assert cli("guard", "run", "inputs/problems.csv", *flags, "--out", folder).code == 0
    assert not mock.calls


def test_a_manifest_without_strategies_still_opens(old):
    path = old("386cff7/served") / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"strategies": None}))
    assert set(guard.rescore(path.parent).strategy) == {"M0", "M3", "M3G"}


def test_a_recording_is_handed_over_and_resumes(old, mock, monkeypatch):
    root = old("93838e2/handed")
    (folder,) = kept.handed_over(next(root.iterdir()))
    assert len(guard.Recording(folder).checked().replies) == 14
    monkeypatch.setattr(recording, "PLAN", [p for p in experiment.PLAN if p.name == "puzzles"])
    monkeypatch.setattr(recording, "solve_all", lambda *_: None)
    found = guard.Recording.of(Profile("full", ("mock",), mock.url, limit=2, recordings=str(root)))
    assert found.folder == folder and len(found.replies) == 14 and not mock.calls
