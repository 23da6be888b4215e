"""Where a circuit's energy goes."""

import numpy as np
import pandas as pd

from memfront.core.errors import unknown
from memfront.parity.machine.circuit import Circuit
from memfront.parity.machine.isa import READS, Cost, Op, costs, read_cost

BREAKDOWNS = ("phase", "opcode", "distance", "address")


def energy_profile(circuit: Circuit, by: str = "phase", cost: Cost | None = None) -> pd.DataFrame:
    """A circuit's reads, their energy and its share, `by` phase, opcode, distance or address.

    `cost` replaces the paper's cost of a read. It takes an array of addresses, and returns the
    cost of each, as `lambda address: address ** (1 / 3)` does.
    """
    if by not in BREAKDOWNS:
        raise unknown("breakdown", by, BREAKDOWNS)
    each = costs(circuit.addresses, cost)
    if by in ("address", "distance"):
        key = circuit.addresses if by == "address" else read_cost(circuit.addresses)
        frame = pd.DataFrame({by: key, "reads": circuit.reads, "energy": circuit.reads * each})
        frame = frame[frame.reads > 0].groupby(by, as_index=False).sum()
    else:
        frame = _by_instruction(circuit, each, by)
    return frame.assign(share=frame.energy / (frame.energy.sum() or 1))


def _by_instruction(circuit: Circuit, cost: np.ndarray, by: str) -> pd.DataFrame:
    ops = circuit.code[:, 0]
    reads, energy = READS[ops], np.zeros(len(ops), cost.dtype)
    for slot in range(3):
        energy[reads > slot] += cost[circuit.code[reads > slot, 2 + slot]]
    if by == "phase":
        group, labels = circuit.phase_of(), [label for label, _ in circuit.phases]
    else:
        group, labels = ops, [op.opcode for op in Op]
    each = pd.DataFrame({"instructions": 1, "reads": reads, "energy": energy}).groupby(group).sum()
    each.index = pd.Index([labels[number] for number in each.index], name=by)
    outputs = {by: "outputs", "instructions": 0, "reads": len(circuit.outputs)}
    rows = [
        *each.reset_index().to_dict("records"),
        outputs | {"energy": cost[circuit.outputs].sum()},
    ]
    return pd.DataFrame(rows).groupby(by, as_index=False, sort=False).sum()
