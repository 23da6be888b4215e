"""Losses row by row. A completion is scored once under a controller, however many ask for it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from os.path import commonprefix

import numpy as np
import pandas as pd

from memfront.core import models, parallel
from memfront.core.errors import InputError, RunError
from memfront.core.models import ModelSpec
from memfront.memory.controller import Controller
from memfront.memory.tasks.examples import Example

UNIT_CHARACTERS = 24_000  # about half a minute for a small model on one core
COLUMNS = ["condition", "task", "row", "choice", "gold", "characters", "bytes"]
COLUMNS += ["loss", "tokens", "hits", "truncated"]
# What a choice's loss is divided by. The paper's default is tokens; `acc_norm` of
# lm-evaluation-harness is by characters.
CHOICE_RULES = {
    "choice_acc_len_norm": "tokens",
    "choice_acc_sum_loss": None,
    "choice_acc_per_character": "characters",
    "choice_acc_per_byte": "bytes",
}
Pair = tuple[str, str]  # a prompt and a completion


@dataclass(frozen=True)
class Request:
    """Some rows of a task under one controller, or under none."""

    condition: str
    task: str
    controller: Controller | None
    examples: Sequence[Example]
    choices: bool = True  # score the wrong choices too
    first_row: int = 0

    @property
    def key(self) -> str:
        return self.controller.digest if self.controller else ""

    def completions(self) -> Iterator[tuple[int, int, bool, Pair]]:
        """(row, choice, gold, pair); the choice is -1 where choices are not compared."""
        for row, example in enumerate(self.examples, self.first_row):
            if self.choices and example.choices:
                gold = example.choices.index(example.completion)
                for choice, text in enumerate(example.choices):
                    yield row, choice, choice == gold, (example.prompt, text)
            else:
                yield row, -1, True, (example.prompt, example.completion)


@dataclass(frozen=True)
class _Unit:
    model: ModelSpec
    max_length: int
    controller: Controller | None
    pairs: tuple[Pair, ...]
    tasks: tuple[str, ...]  # of each pair, to name in an error


def evaluate(requests: Sequence[Request], model: ModelSpec, max_length: int) -> pd.DataFrame:
    """One line a completion: summed loss in nats, tokens, and how many were the argmax (`hits`)."""
    model = models.resolve(model)
    controllers = {request.key: request.controller for request in requests}
    wanted: dict[str, dict[Pair, str]] = {key: {} for key in controllers}  # pair: its task
    for request in requests:
        wanted[request.key] |= {pair: request.task for *_, pair in request.completions()}
    units = [
        (key, _Unit(model, max_length, controllers[key], piece, tuple(tasks[p] for p in piece)))
        for key, tasks in wanted.items()
        for piece in _pieces(tasks)
    ]
    results = parallel.map(_score, [unit for _, unit in units], label="evaluating")
    found = {
        (key, pair): numbers
        for (key, unit), result in zip(units, results, strict=True)
        for pair, numbers in zip(unit.pairs, result, strict=True)
    }
    lines = [
        (r.condition, r.task, row, choice, int(gold), len(pair[1]), len(pair[1].encode()))
        + found[r.key, pair]
        for r in requests
        for row, choice, gold, pair in r.completions()
    ]
    return pd.DataFrame(lines, columns=COLUMNS)


def by_row(losses: pd.DataFrame) -> pd.DataFrame:
    """One line for each (condition, task, row), which form the index.

    Loss, tokens and hits are the right completion's. Each of CHOICE_RULES says whether its pick
    was right, and is NaN where no choices were compared. The first choice wins a tie.
    """
    keys = ["condition", "task", "row"]
    rows = losses[losses["gold"] == 1].set_index(keys)[["loss", "tokens", "hits"]]
    rows = rows.assign(truncated=losses.groupby(keys)["truncated"].max(), rows=1)
    compared = losses[losses["choice"] >= 0]
    for rule, length in CHOICE_RULES.items():
        cost = compared.assign(cost=compared["loss"] / (compared[length] if length else 1))
        picked = compared.loc[cost.groupby(keys)["cost"].idxmin()]
        rows[rule] = picked.set_index(keys)["gold"].astype(float)
    return rows.sort_index()


def picks(losses: pd.DataFrame) -> pd.DataFrame:
    """For each row that has choices: how many, the right one's place, and the place picked."""
    keys, compared = ["condition", "task", "row"], losses[losses["choice"] >= 0]
    rows = compared.assign(cost=compared["loss"] / compared["tokens"]).groupby(keys)
    places = {"gold": rows["gold"].idxmax(), "picked": rows["cost"].idxmin()}
    found = {name: at.map(compared["choice"]) for name, at in places.items()}
    return pd.DataFrame({"choices": rows.size(), **found})


def _pieces(pairs: Iterable[Pair]) -> Iterator[tuple[Pair, ...]]:
    """Units of similar cost, which keep together whatever can share a beginning."""
    piece: list[Pair] = []
    cost = 0
    for prompt, group in groupby(sorted(pairs), key=lambda pair: pair[0]):
        if cost >= UNIT_CHARACTERS:
            yield tuple(piece)
            piece, cost = [], 0
        cost += len(prompt) - len(commonprefix([prompt, piece[-1][0] if piece else ""]))
        for pair in group:
            piece.append(pair)
            cost += len(pair[1])
    if piece:
        yield tuple(piece)


def _score(unit: _Unit) -> list[tuple[float, int, int, int]]:
    from memfront.memory.model import gated

    model, rows = gated.load(unit.model), []
    start_token = unit.controller.start_token if unit.controller else True
    for task, pair in zip(unit.tasks, unit.pairs, strict=True):
        try:
            rows.append(model.encode(*pair, unit.max_length, start_token))
        except InputError as error:
            raise InputError(f"{task}: {error}") from None
    losses, hits = model.losses(rows, unit.controller)
    if not np.isfinite(losses).all():
        first = np.isfinite(losses).argmin()
        task, prompt = unit.tasks[first], unit.pairs[first][0]
        raise RunError(f"{task}: the loss turned NaN on the row that starts {prompt[:40]!r}")
    return [
        (round(float(loss), 6), row.scored, int(hit), int(row.truncated))
        for loss, row, hit in zip(losses, rows, hits, strict=True)
    ]
