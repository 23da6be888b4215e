"""Fitting a memory in rounds, until it answers its own training rows or stops improving."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from memfront.core import stats
from memfront.memory.model import fitting
from memfront.memory.model.fitting import Fit, Job

LATER_ROUNDS = 2
LATER_STEPS, LATER_SHARE = 40, 0.8  # a later round has so many steps, or this share of the first's
HASTE = 3  # new labels are learnt at a higher rate, which would spoil a skill that copies
STUCK, LEARNT = 0.5, 0.95  # of `Round.progress`
CHECKED_ROWS = 128
LONG_REPLY = 16  # tokens
LOWER_LOSS = 0.9  # a loss has improved once it is under this share of the one before


@dataclass(frozen=True, eq=False)
class Round:
    """A fit, and how it does on some of its own training rows."""

    fit: Fit
    exact: np.ndarray  # (rows,) whether the greedy reply is the row's answer
    commonest: np.ndarray  # (rows,) whether the commonest training answer is
    loss: float  # in nats a token
    base_loss: float | None  # of the model alone; measured only where the loss decides

    def __str__(self) -> str:
        right, rows = self.exact.sum(), len(self.exact)
        said = f"it answers {right} of {rows} training rows exactly"
        if self.base_loss is None:
            return f"{said}, and the commonest answer {self.commonest.sum()}"
        losses = f"{self.loss:.2f}, against {self.base_loss:.2f} without it"
        return f"{said}; their replies are long, and its loss on them is {losses}"

    @property
    def progress(self) -> float:
        """0 for as many right rows as the commonest answer has, and 1 for all of them."""
        if self.exact.all():
            return 1.0
        lead = self.exact.sum() - self.commonest.sum()
        return float(lead / max(1, (~self.commonest).sum()))

    @property
    def helps(self) -> bool:
        """A small lead over the commonest answer counts only if luck does not explain it."""
        if self.progress >= STUCK:
            return True
        if self.base_loss is not None:
            return self.loss < LOWER_LOSS * self.base_loss
        changes = self.exact.astype(int) - self.commonest
        return self.progress > 0 and stats.sign_test(changes) < 0.05

    def beats(self, other: "Round") -> bool:
        if self.base_loss is None and self.exact.sum() != other.exact.sum():
            return bool(self.exact.sum() > other.exact.sum())
        return self.loss < LOWER_LOSS * other.loss


def rounds(job: Job, later: int = LATER_ROUNDS) -> Iterator[Round]:
    """The job as it is given, and then up to `later` rounds more. Each one yielded is better."""
    from memfront.memory.model import gated

    model = gated.load(job.model)
    checked = job.examples[:CHECKED_ROWS]
    rows = job.tokens(model, checked)
    tokens = np.array([row.scored for row in rows])
    answers = Counter(example.completion for example in job.examples)
    commonest = np.array([e.completion == answers.most_common(1)[0][0] for e in checked])
    by_loss = _is_prose(list(tokens), len(answers) / len(job.examples))
    base_loss = model.losses(rows)[0].sum() / tokens.sum() if by_loss else None

    def judged(fit: Fit) -> Round:
        # A greedy reply is exact if each token of the answer is the likeliest, so one pass tells.
        losses, hits = model.losses(rows, fit.controller)
        return Round(fit, hits == tokens, commonest, losses.sum() / tokens.sum(), base_loss)

    best = latest = judged(fitting.fit_here(job))
    yield best
    steps = max(LATER_STEPS, round(LATER_SHARE * job.recipe.steps))
    for _ in range(later):
        if best.progress >= LEARNT:
            return
        stuck = not by_loss and best.progress < STUCK
        recipe = replace(job.recipe, steps=steps, lr=job.recipe.lr * (HASTE if stuck else 1))
        start = len(latest.fit.losses) % job.batches * recipe.train_batch_size
        onward = job.examples[start:] + job.examples[:start]
        latest = judged(fitting.fit_here(replace(job, recipe=recipe, examples=onward), latest.fit))
        if latest.beats(best):
            best = latest
            yield best
        elif not stuck:  # labels often stay at chance for a while before they are learnt
            return


def _is_prose(lengths: Sequence[int], different: float) -> bool:
    """Long replies are seldom exact. Those that recur are labels, however long they are."""
    return statistics.median(lengths) > LONG_REPLY and different > 0.5
