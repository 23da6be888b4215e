"""A store's fit goes on until it has learnt, and a memory that has not is never stored."""

from pathlib import Path

import numpy as np
import pytest

from memfront import memory
from memfront.memory import Example, Store
from memfront.memory.model import fitting
from memfront.memory.storage.learning import Round

FILES = Path(__file__).parent / "files"


@pytest.fixture
def fits(monkeypatch):
    """The steps and the learning rate of each round."""
    found, fit_here = [], fitting.fit_here

    def spy(job, earlier=None):
        found.append((job.recipe.steps, round(job.recipe.lr, 6)))
        return fit_here(job, earlier)

    monkeypatch.setattr(fitting, "fit_here", spy)
    return found


def test_a_memory_that_has_learnt_stops_after_one_pass_over_every_row(tiny, tmp_path, fits):
    rows = [Example("ab", "A") for _ in range(1100)]
    store = Store(tmp_path, model=tiny(), train_batch_size=32, max_log_gate=3.0, lr=0.05)
    added = store.add(rows, "m", end_token=False)
    assert fits == [(35, 0.05)] and len(added.seen) == 1100
    assert "1100 of 1100 rows in 35 steps; it answers 128 of 128 training rows" in added.note


def test_a_memory_that_cannot_learn_fails_and_is_not_stored(cli, tiny, tmp_path, fits):
    (path := tmp_path / "m.csv").write_text("question,answer\nUp?,north\nDown?,south\n")
    add = ("memory", "add", path, "--model", tiny(), "--gates=1", "--store", tmp_path / "s")
    failed = cli(*add)
    assert (
        failed.code == 1
        and "0 of 2 training rows exactly, and the commonest answer 1" in failed.err
    )
    assert fits == [(32, 0.01), (40, 0.03), (40, 0.03)] and not (tmp_path / "s").exists()
    assert cli(*add, "--steps=1").code == cli(*add, "--profile=smoke").code == 0


def test_the_loss_decides_for_long_replies(tiny, tmp_path, fits):
    rows = [Example(f"{n}:", f"{'la ' * 7}{n * 7919}") for n in range(1, 5)]
    added = Store(tmp_path, model=tiny(), max_log_gate=1.0, lr=0.02).add(rows, "m")
    assert "answers 0 of 4" in added.note and "their replies are long" in added.note
    assert {rate for _, rate in fits} == {0.02}


@pytest.mark.parametrize(
    ("exact", "commonest", "helps"),
    [
        ("1000" * 8, "1000" * 8, False),
        ("0110" * 2 + "0100" * 6, "1000" * 8, False),  # a lead of two rows may be luck
        ("1110" * 8, "1000" * 8, True),
        ("1" * 10 + "0" * 22, "1" + "0" * 31, True),
        ("111", "111", True),
    ],
)
def test_a_memory_must_beat_the_commonest_answer(exact, commonest, helps):
    marks = (np.array(list(text)) == "1" for text in (exact, commonest))
    assert Round(None, *marks, loss=1.0, base_loss=None).helps == helps


def test_a_fit_gives_its_training_curve(small):
    fitted = memory.fit([Example("a", " b")], small.change(steps=6, lr=0.05))
    assert len(fitted.curve) == 6 and fitted.curve[-1] < fitted.curve[0]
    assert memory.compose([fitted, fitted]).curve == ()


@pytest.mark.slow
def test_labels_that_the_model_would_never_say_are_learnt(smol, tmp_path):
    store = Store(tmp_path, retrieval_method="lexical")
    store.add(FILES / "tracks.csv")
    found = store.evaluate("tracks", FILES / "tracks_test.csv").summary()
    assert found["memory"]["exact"] >= 0.75 and found["commonest"]["exact"] == 0.25
