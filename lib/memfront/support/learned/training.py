"""Training one executor on short programs, and scoring it on long ones."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import pandas as pd
import torch
from torch import Tensor

from memfront.support.batches import Batch, Stream
from memfront.support.learned import models
from memfront.support.learned.lessons import TEST_LENGTHS, TRAIN_LENGTHS, Lesson
from memfront.support.settings import Settings

TEST_SEED = 2 * 10**6  # of no training stream, and of no trial


def targets(batch: Batch) -> Tensor:
    """The exact final beliefs, (n, p, p)."""
    return torch.from_numpy(batch.beliefs())


def predict(model: torch.nn.Module, batch: Batch) -> Tensor:
    return model(*map(torch.from_numpy, (batch.offsets, batch.ops, batch.arguments)))


def train(lesson: Lesson, task: Settings) -> models.Dense | models.Slots:
    """Adam on the cross-entropy from the exact final belief. No step on the way is supervised."""
    model = models.build(lesson.model, lesson.modulus, lesson.observe_mod, lesson.width)
    # A short memory for the gradient's size lets tables keep sharpening as the loss vanishes.
    optimiser = torch.optim.Adam(model.parameters(), lesson.rate, (0.9, 0.95), 1e-12, fused=True)
    fading = 2 if lesson.model == "dense" else 4  # the rate falls over the last half, or quarter
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(1.0, fading * (1 - step / lesson.steps))
    )
    stream = Stream(replace(task, examples=lesson.batch_size, seed=lesson.seed))
    for step in range(lesson.steps):
        # The longest length on offer rises over the first half of training.
        longest = min(len(TRAIN_LENGTHS), 1 + 2 * len(TRAIN_LENGTHS) * step // lesson.steps)
        batch = stream.draw(TRAIN_LENGTHS[step % longest])
        loss = -(targets(batch).float() * (predict(model, batch) + 1e-9).log()).sum() / len(batch)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    return model


def scores(predicted: Tensor, target: Tensor) -> dict[str, Tensor]:
    """For each program: belief mass, query mass (the mean of the four) and total variation."""
    p = target.shape[-1]
    a, b = torch.cartesian_prod(torch.arange(p), torch.arange(p)).T
    predicted, target = predicted.flatten(1), target.flatten(1)
    query_masses = []
    for answers in (a, b, (a + b) % p, (a - b) % p):
        possible = target.new_zeros(len(target), p).index_add(1, answers, target) > 0
        query_masses.append((predicted * possible[:, answers]).sum(1))
    return {
        "belief_mass": (predicted * (target > 0)).sum(1),
        "query_mass": torch.stack(query_masses).mean(0),
        "total_variation": (predicted - target).abs().sum(1) / 2,
    }


@contextmanager
def _repeatable(seed: int) -> Iterator[None]:
    """One thread and a private seed. Subnormal numbers, which sharp tables breed, are slow."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)


def train_and_test(lesson: Lesson) -> pd.DataFrame:
    """A row for each test program. Every model and seed is tested on the same programs."""
    task = Settings(lesson.modulus, lesson.observe_mod)
    stream = Stream(replace(task, examples=lesson.test_programs, seed=TEST_SEED))
    frames = []
    with _repeatable(lesson.seed):
        model = train(lesson, task).eval().double()  # or rounding would limit long programs
        for length in TEST_LENGTHS:
            batch = stream.draw(length)
            with torch.no_grad():
                measured = scores(predict(model, batch), targets(batch))
            columns = {name: values.numpy().round(6) for name, values in measured.items()}
            frames.append(pd.DataFrame({"length": length, "program": range(len(batch)), **columns}))
    parameters = sum(tensor.numel() for tensor in model.parameters())
    return pd.concat(frames).assign(state_size=model.state_size, parameters=parameters)
