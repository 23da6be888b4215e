"""Choosing a controller's gates and fitting them, in stages that can be resumed or sent away."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memfront.core import models, parallel
from memfront.core.errors import InputError, RunError
from memfront.core.models import ModelSpec
from memfront.memory.controller import Controller
from memfront.memory.model.packing import Tokens
from memfront.memory.settings import Recipe, Settings
from memfront.memory.tasks.examples import Example

STAGE_CHARACTERS = 12_000  # about half a minute for a small model on one core
BETAS, EPSILON = (0.9, 0.999), 1e-8
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Job:
    name: str
    model: ModelSpec
    recipe: Recipe
    examples: tuple[Example, ...]
    random_seed: int | None = None  # with a seed, gates are drawn at random rather than scored
    start_token: bool = True  # off for prompts in a chat template, which writes its own

    def batch(self, step: int) -> tuple[Example, ...]:
        size = self.recipe.train_batch_size
        start = step % self.batches * size
        return self.examples[start : start + size]

    def tokens(self, model: Any, examples: Sequence[Example]) -> list[Tokens]:
        limit = self.recipe.max_length
        return [model.encode(e.prompt, e.completion, limit, self.start_token) for e in examples]

    @property
    def batches(self) -> int:
        return -(-len(self.examples) // self.recipe.train_batch_size)


@dataclass(frozen=True)
class Fit:
    """A controller, with all that is needed to go on fitting it."""

    controller: Controller
    moments: Floats  # (2, gates) Adam's running mean and mean square
    truncated: int  # training rows that lost the start of their prompt
    seconds: float  # of processor time
    losses: tuple[float, ...] = ()  # each step's batch, before its update


def fit(examples: Sequence[Example], settings: Settings | None = None) -> Controller:
    """Fit a controller on examples exactly as written: no chat template, and no end token.

    `examples` are read in their order, a batch at a time. `settings` give the model and the recipe,
    which are the `quick` profile's by default. The controller's `curve` holds each step's loss.
    """
    if not examples or not all(isinstance(example, Example) for example in examples):
        raise InputError("fitting needs a list of memory.Example")
    settings = settings or Settings.for_profile("quick")
    job = Job("the examples", models.resolve(settings.model), settings.recipe, tuple(examples))
    (fitted,) = fit_all([job])
    return replace(fitted.controller, curve=fitted.losses)


def fit_all(jobs: Sequence[Job]) -> list[Fit]:
    """Fit all the jobs side by side, one stage of each at a time."""
    fits = parallel.map(_select, jobs, label="choosing gates")
    while todo := [i for i, job in enumerate(jobs) if len(fits[i].losses) < job.recipe.steps]:
        stages = [(jobs[i], fits[i]) for i in todo]
        label = f"fitting, from step {min(len(fits[i].losses) for i in todo)}"
        for i, advanced in zip(todo, parallel.map(_advance, stages, label=label), strict=True):
            fits[i] = advanced
    return fits


def fit_here(job: Job, earlier: Fit | None = None) -> Fit:
    """Fit in this process, and leave nothing in the cache. The steps may follow an earlier fit."""
    start = earlier or _select(job)
    state = replace(start, moments=np.zeros_like(start.moments), losses=())
    for step in parallel.progress(range(job.recipe.steps), "fitting", job.recipe.steps):
        if step == len(state.losses):  # a stage takes several steps
            state = _advance((job, state))
    return replace(state, losses=start.losses + state.losses)


def _select(job: Job) -> Fit:
    from memfront.memory.model import gated

    model, recipe = gated.load(job.model), job.recipe
    started, identity = time.process_time(), model.identity
    try:
        rows = dict(zip(job.examples, job.tokens(model, job.examples), strict=True))
    except InputError as error:
        raise InputError(f"{job.name}: {error}") from None
    grid = np.arange(identity.size).reshape(identity.n_layers, -1)
    positions = grid[recipe.layer_indices(identity.n_layers)].ravel()
    if recipe.gates < len(positions):  # otherwise all are kept, whatever they score
        if job.random_seed is None:
            first = map(job.batch, range(min(recipe.score_batches, job.batches)))
            scores = [model.saliency([rows[e] for e in batch], recipe.hook_site) for batch in first]
            score = np.sum(scores, 0).ravel()[positions]
            if not np.isfinite(score).all():
                raise RunError(f"{job.name}: the gate scores turned NaN; try --dtype fp32")
        else:
            score = np.random.default_rng(job.random_seed).random(len(positions))
        positions = np.sort(positions[np.argsort(-score, kind="stable")[: recipe.gates]])
    raw = np.zeros(len(positions), np.float32)
    controller = Controller(
        identity, positions, raw, recipe.max_log_gate, recipe.hook_site, job.start_token
    )
    truncated = sum(rows[example].truncated for example in job.examples)
    return Fit(controller, np.zeros((2, len(raw))), truncated, time.process_time() - started)


def _advance(stage: tuple[Job, Fit]) -> Fit:
    """Some more steps, on token-mean loss + l2 * mean(s^2)."""
    from memfront.memory.model import gated

    job, state = stage
    model, recipe = gated.load(job.model), job.recipe
    controller, moments, losses = state.controller, state.moments, list(state.losses)
    started, characters = time.process_time(), 0
    while len(losses) < recipe.steps and characters < STAGE_CHARACTERS:
        batch, step = job.batch(len(losses)), len(losses) + 1
        characters += sum(len(e.prompt) + len(e.completion) for e in batch)
        loss, by_s = model.gradient(job.tokens(model, batch), controller.dense, recipe.hook_site)
        if not (np.isfinite(loss) and np.isfinite(by_s).all()):
            raise RunError(
                f"{job.name}: the loss turned NaN at step {step}; "
                "lower --lr or --max-log-gate, or use --dtype fp32"
            )
        controller, moments = update(controller, by_s, moments, step, recipe)
        losses.append(loss)
    seconds = state.seconds + time.process_time() - started
    return Fit(controller, moments, state.truncated, seconds, tuple(losses))


def update(
    controller: Controller, by_s: Floats, moments: Floats, step: int, recipe: Recipe
) -> tuple[Controller, Floats]:
    """One step of Adam on `raw`, given the loss's gradient in s. Its state is plain data."""
    s, cap = controller.dense.ravel()[controller.positions], controller.cap
    gradient = by_s.ravel()[controller.positions] + 2 * recipe.l2 * s / len(s)
    gradient *= cap - s**2 / cap  # ds/draw, for s = cap * tanh(raw)
    mean = BETAS[0] * moments[0] + (1 - BETAS[0]) * gradient
    square = BETAS[1] * moments[1] + (1 - BETAS[1]) * gradient**2
    move = mean / (1 - BETAS[0] ** step) / (np.sqrt(square / (1 - BETAS[1] ** step)) + EPSILON)
    raw = (controller.raw - recipe.rate(step) * move).astype(np.float32)
    return replace(controller, raw=raw), np.stack([mean, square])
