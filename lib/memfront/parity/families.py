"""Every family of circuits, by name."""

from collections.abc import Callable
from math import comb
from typing import Any

from memfront.core import functions
from memfront.core.errors import InputError, unknown
from memfront.parity.benchmark.scoring import check_shape
from memfront.parity.benchmark.tasks import Spec, Task, get_task
from memfront.parity.circuits import candidates, isd, scan
from memfront.parity.circuits.instance import within
from memfront.parity.machine.circuit import Circuit
from memfront.parity.optimizer.pipeline import arrange
from memfront.parity.record import certain, decoder
from memfront.parity.record.design import Design, band_design

Family = str | Callable[[Spec, Any], Circuit]

BRUTE_FORCE = {
    "try-each": candidates.try_each,
    "mask": candidates.mask_decoder,
    "enum": candidates.enumeration,
}
KNOBS = dict.fromkeys(BRUTE_FORCE, "q") | {"isd": "T", "scan": "s", "weight-scan": "cap"}
KNOBS |= {"record": "band", "certain": "columns"}


class OverCap(InputError):
    """A circuit has more lines than its task allows."""


def build(
    family: Family,
    task: Task | str,
    knob: int | Design | None = None,
    *,
    outputs: int | None = None,
    seed: int | None = None,
    steps: int | None = None,
) -> Circuit:
    """A circuit of a `family` for a `task`, within the task's cap on lines.

    `family` is try-each, mask, enum, isd, scan, weight-scan, record or certain, or a function
    `family(spec, knob)` that returns a `Circuit`. `knob` says how much the circuit does: its
    candidates, restarts or steps. It is at its highest by default, or 1 for `isd`. `outputs`
    computes only the first test labels. `seed` gives `isd` random column subsets. Our own families
    take `steps` of local search from `seed`, and `record` takes a band or a `Design` as its knob.
    """
    task = get_task(task)
    if callable(family):
        return _own(family, task, knob, outputs)
    if family not in KNOBS:
        raise unknown("family", family, KNOBS)
    if outputs is not None and not task.spec.m_test:
        raise InputError(f"task {task.name} has no test labels to leave out")
    if family == "record":
        design = knob if isinstance(knob, Design) else band_design(task.spec, knob)
        return arrange(decoder.draft(task.spec, design, outputs), task.cap, steps, seed or 0)
    if isinstance(knob, Design):
        raise InputError("only the record family takes a design")
    _check_length(family, task, _at_least(family, task.spec, knob, outputs))
    if family == "certain":
        return arrange(certain.draft(task.spec, knob, outputs), task.cap, steps, seed or 0)
    if family in BRUTE_FORCE:
        tried = candidates.first_candidates(task.spec, knob)
        circuit = BRUTE_FORCE[family](task.spec, tried, outputs)
    elif family == "isd":
        circuit = isd.isd(task.spec, 1 if knob is None else knob, outputs, seed)
    else:
        circuit = (scan.scan if family == "scan" else scan.weight_scan)(task.spec, knob, outputs)
    _check_length(family, task, circuit.instructions)
    return circuit


def _own(family: Callable[..., Any], task: Task, knob: Any, outputs: int | None) -> Circuit:
    name = functions.name_of(family)
    if outputs is not None:
        raise InputError(f"the family {name} takes only a knob, and no number of outputs")
    circuit = functions.call("family", family, task.spec, knob)
    if not isinstance(circuit, Circuit):
        raise InputError(f"the family {name} must return a Circuit, not {circuit!r:.60}")
    try:
        check_shape(circuit, task)
    except InputError as error:
        raise InputError(f"the family {name} does not fit: {error.cause}") from None
    return circuit


def _at_least(family: str, spec: Spec, knob: int | None, outputs: int | None) -> int:
    """A floor on the instructions, so that a hopeless request fails before it is built."""
    n, k, m, m_test = spec
    free, name = max(n - m, 0), KNOBS[family]
    if family in BRUTE_FORCE:
        labels = within("outputs", outputs, 0, m_test) if family == "try-each" else 0
        return within(name, knob, 0, spec.candidates) * (m + labels) * (k + 1)
    if family == "isd":
        return (knob or 1) * 5 * m**3
    if family == "scan":
        return within(name, knob, 0, 2**free - 1) * 3 * n
    if family == "weight-scan":
        return sum(comb(free, t) for t in range(within(name, knob, 0, free) + 1)) * 3 * n
    return comb(within(name, knob, k, n), k) * 2 * -(-m // 8)


def _check_length(family: str, task: Task, instructions: int) -> None:
    if instructions + 2 > task.cap:
        raise OverCap(
            f"this {family} circuit needs at least {instructions + 2:,} lines, over the cap of "
            f"{task.cap:,}; lower its knob ({KNOBS[family]}) or raise the cap"
        )
