"""Where a circuit's energy goes."""

import numpy as np
import pandas as pd

from memfront.core.errors import unknown
from memfront.parity.machine.circuit import Circuit
from memfront.parity.machine.isa import READS, Op, read_cost

BREAKDOWNS = ("phase", "opcode", "distance", "address")


def energy_profile(circuit: Circuit, by: str = "phase") -> pd.DataFrame:
    """Reads, energy and its share, by phase, opcode, distance (the cost of a read) or address."""
    if by not in BREAKDOWNS:
        raise unknown("breakdown", by, BREAKDOWNS)
    cost = read_cost(circuit.addresses)
    if by in ("address", "distance"):
        key = circuit.addresses if by == "address" else cost
        frame = pd.DataFrame({by: key, "reads": circuit.reads, "energy": circuit.reads * cost})
        frame = frame[frame.reads > 0].groupby(by, as_index=False).sum()
    else:
        frame = _by_instruction(circuit, cost, by)
    return frame.assign(share=frame.energy / max(circuit.energy, 1))


def _by_instruction(circuit: Circuit, cost: np.ndarray, by: str) -> pd.DataFrame:
    ops = circuit.code[:, 0]
    reads, energy = READS[ops], np.zeros(len(ops), np.int64)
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
