"""The names and arguments of the authors' `mask_sparse_parity`, on our engine.

Replace `import mask_sparse_parity` with `from memfront.parity import compat as mask_sparse_parity`.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from memfront.core.errors import InputError, unknown
from memfront.parity.benchmark import scoring, suites
from memfront.parity.benchmark.tasks import TIER3, Spec, Task
from memfront.parity.families import build
from memfront.parity.machine.interpreter import interpret
from memfront.parity.machine.parser import parse

__all__ = [
    "DEV_REPS",
    "DEV_SECRETS",
    "DEV_SUITE_KEY",
    "FINAL_REPS",
    "FINAL_SECRETS",
    "MASK32",
    "OP_CAP",
    "SUITE_VERSION",
    "MaskResult",
    "Spec",
    "evaluate_mask",
    "generate_enum_mask",
    "generate_isd_mask",
    "generate_scan",
    "mask_suite",
]

MASK32, OP_CAP, SUITE_VERSION, DEV_SUITE_KEY = TIER3.spec, TIER3.cap, TIER3.version, TIER3.dev_key
DEV_SECRETS, DEV_REPS = TIER3.dev_size
FINAL_SECRETS, FINAL_REPS = TIER3.final_size


class MaskResult(NamedTuple):
    cost: int
    recovery: float
    n_instances: int


def mask_suite(
    *,
    spec: Spec = MASK32,
    n_secrets: int | None = None,
    repetitions: int | None = None,
    suite_key: str | None = DEV_SUITE_KEY,
) -> tuple[np.ndarray, np.ndarray, tuple]:
    """Inputs and masks as read-only int16, and (secret, repetition) for each instance."""
    drawn = _suite(spec, n_secrets, repetitions, suite_key)
    inputs, masks = drawn.inputs.astype(np.int16), drawn.targets.astype(np.int16)
    inputs.flags.writeable = masks.flags.writeable = False
    each = repetitions or (FINAL_REPS if suite_key is None else DEV_REPS)
    return inputs, masks, tuple((tuple(s), i % each) for i, s in enumerate(drawn.secrets.tolist()))


def evaluate_mask(
    ir: str,
    *,
    spec: Spec = MASK32,
    n_secrets: int | None = None,
    repetitions: int | None = None,
    suite_key: str | None = DEV_SUITE_KEY,
    engine: str = "vector",
) -> MaskResult:
    """Score program text. `suite_key=None` draws a fresh suite of the final size."""
    if engine not in ("vector", "reference"):
        raise unknown("engine", engine, ["vector", "reference"])
    circuit, drawn = parse(ir, OP_CAP), _suite(spec, n_secrets, repetitions, suite_key)
    if engine == "vector":
        right = scoring.marks(circuit, drawn)
    else:
        scoring.check_shape(circuit, drawn.task)
        outputs = np.array([interpret(ir, row)[0] for row in drawn.inputs.tolist()])
        right = (outputs == drawn.targets).all(1)
    return MaskResult(circuit.energy, float(right.mean()), len(drawn))


def generate_scan(
    n_steps: int | None = None,
    *,
    spec: Spec = MASK32,
    joint: bool = False,
    op_cap: int = OP_CAP,
    walk: str = "gray",
    weight_cap: int | None = None,
) -> str:
    if walk not in ("gray", "weight"):
        raise unknown("walk", walk, ["gray", "weight"])
    if walk == "weight" and weight_cap is None:
        raise InputError("a walk by weight needs weight_cap")
    if joint and not spec.m_test:
        raise InputError("a joint circuit needs a spec with test rows")
    task = replace(TIER3.sized(spec) if joint else _task(spec), cap=op_cap)
    family, knob = ("scan", n_steps) if walk == "gray" else ("weight-scan", weight_cap)
    return build(family, task, knob).text().rstrip()


def generate_isd_mask(
    n_restarts: int = 1, *, spec: Spec = MASK32, subset_seed: int | None = None
) -> str:
    return build("isd", _task(spec), n_restarts, seed=subset_seed).text().rstrip()


def generate_enum_mask(n_candidates: int, *, spec: Spec = MASK32) -> str:
    if n_candidates < 1:
        raise InputError("n_candidates must be at least 1")
    return build("enum", _task(spec), n_candidates).text().rstrip()


def _task(spec: Spec) -> Task:
    return TIER3.sized(spec._replace(m_test=0))


def _suite(
    spec: Spec, secrets: int | None, repetitions: int | None, key: str | None
) -> suites.Suite:
    final, key = key is None, suites.fresh_key() if key is None else key
    return suites.suite(_task(spec), key, final=final, secrets=secrets, repetitions=repetitions)
