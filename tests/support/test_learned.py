from dataclasses import asdict, replace

import pytest
import torch

from memfront import InputError
from memfront.core import paths, recordings
from memfront.support import Memory, Settings
from memfront.support.batches import Stream
from memfront.support.kernels import METRICS
from memfront.support.learned import comparison, lessons, models, training


def test_routed_slots_with_the_right_tables_are_the_exact_executor():
    model, p = models.RoutedSlots(7, 3).double(), 7
    model.router.data = 60.0 * torch.eye(models.OPS).double()
    model.start_a.data = 60.0 * torch.eye(p)[None].double()
    model.start_b.data = 60.0 * torch.stack([torch.eye(p).roll(d, 1) for d in range(p)]).double()
    batch = Stream(Settings(p, 3, examples=40)).draw(12)
    torch.testing.assert_close(training.predict(model, batch), training.targets(batch))


def test_scores_agree_with_the_kernel_on_a_blind_guess():
    batch = Stream(Settings(7, 7, observe_prob=1, examples=30)).draw(1)
    measured = training.scores(torch.full((30, 7, 7), 1 / 49).double(), training.targets(batch))
    row = batch.score(Memory(1), "A", (1,))[:, 0]
    empty = row[:, METRICS.index("empty_rate")] == 1
    assert empty.any()
    for name, values in measured.items():
        assert values.numpy()[empty] == pytest.approx(row[empty, METRICS.index(name)])


@pytest.mark.parametrize("lesson", lessons.slots(3, 2, 1, [0]) + lessons.dense(3, 2, 1, [0])[:1])
def test_training_helps_and_repeats(lesson):
    def variation(steps):
        scores = training.train_and_test(replace(lesson, steps=steps, test_programs=20))
        return scores.query("length == 4").total_variation.mean()

    assert variation(1) == variation(1)
    assert variation(150) < variation(1) - 0.1


def test_the_recordings_are_of_the_plans():
    for name, plan in lessons.RECORDINGS.items():
        found = recordings.read(paths.recorded("support") / name)
        assert found.complete and list(found.manifest["plan"].values()) == list(map(asdict, plan))
        runs = comparison.recorded(name).groupby(["model", "state_size", "seed"])
        assert list(runs.size()) == [200 * len(lessons.TEST_LENGTHS)] * len(plan)


def test_recording_gives_the_rows_of_a_comparison(tmp_path, monkeypatch):
    plan = lessons.slots(3, 2, 1, [0])
    monkeypatch.setitem(lessons.RECORDINGS, "small", plan)
    monkeypatch.setattr(paths, "ROOT", tmp_path)
    comparison.record("small", paths.recorded("support"))
    expected = comparison.compare(plan)["belief_mass"]
    assert list(comparison.recorded("small")["belief_mass"]) == pytest.approx(list(expected))


@pytest.mark.parametrize(
    ("model", "steps", "cause"),
    [("slots", 1, "routed slots"), ("dense", 1, "needs a width"), ("routed slots", 0, "one step")],
)
def test_an_impossible_lesson_is_refused(model, steps, cause):
    with pytest.raises(InputError, match=cause):
        lessons.Lesson(model, 3, 2, steps, 0)
