"""Stepping through a circuit on one instance, to see what its cells hold on the way."""

import re
from collections.abc import Iterable, Sequence
from numbers import Integral

import numpy as np
import pandas as pd

from memfront.core.errors import InputError, unknown
from memfront.parity.machine.circuit import Circuit
from memfront.parity.machine.interpreter import MEANING
from memfront.parity.machine.isa import READS, Op, wrap

MOST_ROWS = 100_000


def watch(
    circuit: Circuit,
    inputs: Sequence[int],
    cells: Iterable[str | int] | str | None = None,
    by: str = "phase",
) -> pd.DataFrame:
    """What `cells` hold at the start, and after each phase or each instruction.

    Give a cell's address or its name. The name of a row or a grid, such as `mask`, gives all its
    cells as a tuple. A cell that nothing has written holds None. By default, watch the outputs.
    """
    if by not in ("phase", "instruction"):
        raise unknown("unit", by, ["phase", "instruction"])
    if np.shape(inputs) != circuit.inputs.shape or not all(isinstance(v, Integral) for v in inputs):
        raise InputError(f"one instance of this circuit is {len(circuit.inputs):,} whole numbers")
    if by == "instruction" and circuit.instructions > MOST_ROWS:
        raise InputError(f"more than {MOST_ROWS:,} instructions are too many rows; watch by phase")
    chosen = [cells] if isinstance(cells, str | Integral) else cells or ()
    watched = {str(cell): _find(circuit, cell) for cell in chosen}
    watched = watched or {"outputs": circuit.outputs.tolist()}
    memory = dict(zip(circuit.inputs.tolist(), (wrap(int(v)) for v in inputs), strict=True))

    def row(done: int, phase: str) -> dict[str, object]:
        held = {name: tuple(map(memory.get, numbers)) for name, numbers in watched.items()}
        values = {name: group[0] if len(group) == 1 else group for name, group in held.items()}
        return {"instructions": done, "phase": phase} | values

    rows, phases, reads = [row(0, "start")], [*circuit.phase_of().tolist(), -1], READS.tolist()
    for index, (op, destination, *sources) in enumerate(map(np.ndarray.tolist, circuit.code)):
        operands = [memory[cell] for cell in sources[: reads[op]]]
        if op == Op.DIV and not operands[1]:
            raise circuit.zero_divisor(index)
        memory[destination] = sources[0] if op == Op.SET else wrap(MEANING[op](*operands))
        if by == "instruction" or phases[index + 1] != phases[index]:
            rows.append(row(index + 1, circuit.phases[phases[index]][0]))
    return pd.DataFrame(rows, dtype=object).astype({"instructions": int})


def _find(circuit: Circuit, wanted: str | int | Integral) -> list[int]:
    """The numbers of the cell at this address, or of all cells of this name."""
    if not isinstance(wanted, str):
        if wanted not in (addresses := circuit.addresses.tolist()):
            raise InputError(f"the circuit has no cell at address {wanted}")
        return [addresses.index(wanted)]
    found = [n for n, name in circuit.names.items() if f"{name}[".startswith(f"{wanted}[")]
    if not circuit.names:
        raise InputError("a parsed or optimised circuit keeps no names; give addresses")
    if not found:
        stems = (re.sub(r"\[\d+\]", "", name) for name in circuit.names.values())
        raise unknown("cell", wanted, dict.fromkeys(stems))
    return found
