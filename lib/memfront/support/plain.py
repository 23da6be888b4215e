"""A sweep by the plain executor, for steps and eviction rules that the compiled one lacks."""

import random
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memfront.support.batches import operation
from memfront.support.beliefs import Belief, Line, compare
from memfront.support.executor import Memory, exact, execute
from memfront.support.kernels import FLOOR, METRICS
from memfront.support.programs import Observe, Program, Step
from memfront.support.settings import OP_FAMILIES, QUERIES, Settings

WEIGHTS = dict(zip(QUERIES, [(1, 0), (0, 1), (1, 1), (1, -1)], strict=True))  # of A and B


@dataclass(frozen=True)
class Programs:
    """Programs of one length, which are scored as a `Batch` is."""

    programs: list[Program]

    def score(self, memory: Memory, query: str, budgets: tuple[int, ...]) -> NDArray[np.float64]:
        """Every metric of every program at every budget: (programs, budgets, METRICS)."""
        scores = []
        for number, program in enumerate(self.programs):
            *_, target = exact(program)
            held = list(execute(program, memory.reseeded(number)))
            scores.append([metrics(held[min(k, len(held) - 1)], target, query) for k in budgets])
        return np.array(scores)


def random_program(settings: Settings, length: int, name: object = 0) -> Program:
    """A program of `length` steps, as `settings` describe them. Each `name` gives another."""
    source = random.Random(f"{settings.seed} {length} {name}")
    p, m, offset = settings.modulus, settings.observe_mod, source.randrange(settings.modulus)
    belief, steps = Line.start(p, offset).whole(), list[Step]()
    for _ in range(length):
        if source.random() < settings.observe_prob:
            register = source.randrange(2)
            residues = np.unique(belief.pairs[register] % m).tolist()
            step: Step = Observe(register, m, source.choice(residues))
        else:
            drawn = source.choice([*OP_FAMILIES[settings.op_family], *settings.steps])
            step = operation(drawn, source.randrange(1, p)) if isinstance(drawn, int) else drawn
        belief = belief.after(step)
        steps.append(step)
    return Program(p, offset, tuple(steps))


def metrics(state: Belief | Line, target: Belief, query: str) -> list[float]:
    """The scores of what a memory holds, in the order of `METRICS`."""
    held, p = state.whole(), target.modulus
    ours, theirs = [np.dot(WEIGHTS[query], belief.pairs) % p for belief in (held, target)]
    found = _scores("query", ours, theirs, held, target, p)
    found |= _scores("belief", held.keys, target.keys, held, target, p * p)
    found |= compare(held, target)
    found["empty_rate"] = not len(held)
    found["active_slots"] = 0 if isinstance(state, Line) else len(held)
    found["slot_weight"] = held.weights.sum()
    found["target_support"] = len(target)
    found["exact_rate"] = found["total_variation"] < 1e-9 and len(held) > 0
    return [float(found[name]) for name in METRICS]


def _scores(
    name: str, ours: NDArray, theirs: NDArray, held: Belief, target: Belief, items: int
) -> dict[str, float]:
    """`ours` and `theirs` give each pair's answer. An empty memory takes all `items` alike."""
    answers, place = np.unique(np.concatenate([ours, theirs]), return_inverse=True)
    truth = np.bincount(place[len(ours) :], target.probabilities, len(answers))
    if len(held):
        predicted = np.bincount(place[: len(ours)], held.probabilities, len(answers))
        likeliest = answers[predicted.round(12).argmax()]
    else:
        predicted, likeliest = np.full(len(answers), 1 / items), 0
    return {
        f"{name}_mass": predicted[truth > 0].sum(),
        f"{name}_nll": -truth @ np.log(np.maximum(predicted, FLOOR)),
        f"{name}_top1": likeliest in theirs,
        f"{name}_support": (truth > 0).sum(),
    }
