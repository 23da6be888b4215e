"""Random programs whose support grows, and the exact filter that they are judged by."""

import random
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memfront.core.errors import InputError
from memfront.support.beliefs import Line
from memfront.support.programs import Mix, Move, Observe, Program, Shift, Split, Step


@dataclass(frozen=True)
class Task:
    """The paper's main task, with splits of `branches` ways and observations of some `noise`."""

    branches: int
    noise: float = 0.0
    modulus: int = 31
    observe_mod: int = 5
    length: int = 24
    observe_prob: float = 0.3
    split_prob: float = 0.15
    seed: int = 0


def draw(task: Task, index: int) -> Program:
    """A random program, whose observations report on one hidden pair that lives through it.

    Tasks that differ only in `branches` or `noise` share the kinds and order of their steps.
    """
    outline, luck = (random.Random(f"{part} {task.seed} {index}") for part in ("outline", "luck"))
    p, m, offset = task.modulus, task.observe_mod, outline.randrange(task.modulus)
    hidden = Line.start(p, offset).at(np.array([outline.randrange(p)]))
    steps: list[Step] = []
    for _ in range(task.length):
        kind, register = outline.random(), outline.randrange(2)
        step: Step
        if kind < task.observe_prob:
            error = luck.randrange(1, m) if luck.random() < task.noise else 0
            step = Observe(register, m, (int(hidden.pairs[register, 0]) + error) % m, task.noise)
        elif kind < task.observe_prob + task.split_prob:
            constants = luck.sample(range(p), task.branches)
            odds = [luck.expovariate(1) for _ in constants]  # uniform over all distributions
            taken = Shift(register, luck.choices(constants, odds)[0])
            split = Split(register, tuple(constants), tuple(odd / sum(odds) for odd in odds))
            step, hidden = split if task.branches > 1 else taken, hidden.after(taken)
        else:
            shift = Shift(register, outline.randrange(1, p))
            step = shift if outline.random() < 0.5 else Mix(register, outline.choice([1, -1]))
            hidden = hidden.after(step)
        steps.append(step)
    return Program(p, offset, tuple(steps))


def posterior(program: Program) -> NDArray[np.float64]:
    """P(A, B) after the last step, as a (p, p) array. It shares no code with the slots."""
    p, values = program.modulus, np.arange(program.modulus)
    grid = np.roll(np.eye(p), program.offset, axis=1) / p
    for step in program.steps:
        if isinstance(step, Move):
            raise TypeError("the dense posterior takes only the built-in steps")
        view = grid.T if step.register else grid  # rows are the step's own register
        match step:
            case Shift(_, constant):
                view = np.roll(view, constant, axis=0)
            case Mix(_, sign):
                view = view[(values[:, None] - sign * values) % p, values]
            case Split(_, constants, chances):
                moved = [np.roll(view, constant, axis=0) for constant in constants]
                view = np.tensordot(chances, moved, 1)
            case Observe(_, base, residue, noise):
                chance = np.full(p, noise / max(base - 1, 1))
                chance[residue::base] = 1 - noise
                view = view * chance[:, None]
            case _:
                raise InputError(f"the dense filter does not know the step {step}")
        grid = (view.T if step.register else view) / view.sum()
    return grid
