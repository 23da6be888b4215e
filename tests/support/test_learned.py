from dataclasses import asdict

import pytest
import torch

from memfront.core import paths, recordings
from memfront.support import Memory, Settings
from memfront.support.batches import Stream
from memfront.support.kernels import METRICS
from memfront.support.learned import lessons, models, training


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


@pytest.mark.parametrize("model", models.MODELS)
def test_training_helps_and_repeats(model):
    def variation(steps):
        rate = lessons.RECIPES[model][0]
        lesson = lessons.Lesson(model, 3, 2, steps, 0, rate, batch_size=32, test_programs=20)
        return training.train_and_test(lesson).query("length == 4").total_variation.mean()

    assert variation(1) == variation(1)
    assert variation(150) < variation(1) - 0.1


def test_the_recording_is_of_the_long_plan():
    manifest = recordings.read_manifest(paths.recorded("support/manifest.json"))
    assert manifest["lessons"] == [asdict(lesson) for lesson in lessons.LONG]
    assert lessons.recorded().groupby(["model", "seed"]).ngroups == 9
