"""A circuit without addresses: every result is a value of its own, numbered in program order."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from memfront.parity.machine.circuit import Circuit
from memfront.parity.machine.isa import READS

INPUT = len(READS)  # one more operation, for the values that are there from the start
ARITY = np.append(READS, 0)


@dataclass(frozen=True, eq=False)
class Graph:
    """`code` has a row (op, a, b, c) for each value, inputs first. `phase` indexes `labels`."""

    code: np.ndarray
    inputs: int
    outputs: np.ndarray
    phase: np.ndarray
    labels: tuple[str, ...]

    @property
    def instructions(self) -> int:
        return len(self.code) - self.inputs

    def rewritten(self, code: np.ndarray, origin: np.ndarray, renamed: np.ndarray) -> Graph:
        """New code, given the old value behind each row and the new name of each old value."""
        return replace(self, code=code, outputs=renamed[self.outputs], phase=self.phase[origin])

    def reordered(self, order: np.ndarray) -> Graph:
        """Only the values in `order`, in that order."""
        renamed = np.zeros(len(self.code), np.int32)
        renamed[order] = np.arange(len(order))
        code = self.code[order]
        for slot in range(1, 4):
            reading = ARITY[code[:, 0]] >= slot
            code[reading, slot] = renamed[code[reading, slot]]
        return self.rewritten(code, order, renamed)

    def pruned(self) -> Graph:
        """Without the instructions on which no output depends."""
        return self.reordered(np.flatnonzero(_needed(self.code, self.outputs)))

    def lifetimes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """When each value is written, when its cell is free again, and how often it is read."""
        return _lifetimes(self.code, self.inputs, self.outputs)

    def lowered(self, addresses: np.ndarray) -> Circuit:
        """The circuit that keeps each value at the given address."""
        cell, body = (addresses - 1).astype(np.int32), self.code[self.inputs :]
        code = np.insert(body, 1, cell[self.inputs :], axis=1)
        for slot in range(1, 4):
            reading = ARITY[body[:, 0]] >= slot
            code[reading, 1 + slot] = cell[body[reading, slot]]
        phase = self.phase[self.inputs :]
        starts = np.flatnonzero(np.diff(phase, prepend=-1)).tolist()
        phases = tuple((self.labels[phase[s]], s) for s in starts) or ((self.labels[0], 0),)
        used = np.arange(1, addresses.max(initial=0) + 1, dtype=np.uint64)
        return Circuit(code, used, cell[: self.inputs], cell[self.outputs], phases)


def lift(circuit: Circuit) -> tuple[Graph, np.ndarray]:
    """The circuit's graph, and the cell in which the circuit keeps each value."""
    code, holds = _lift(circuit.code, circuit.inputs, len(circuit.addresses))
    labels = tuple(dict.fromkeys(label for label, _ in circuit.phases))
    numbers = np.array([labels.index(label) for label, _ in circuit.phases], np.int32)
    phase = np.concatenate([np.zeros_like(circuit.inputs), numbers[circuit.phase_of()]])
    graph = Graph(code, len(circuit.inputs), holds[circuit.outputs], phase, labels)
    return graph, np.concatenate([circuit.inputs, circuit.code[:, 1]])


@njit(cache=True)
def _lift(program: np.ndarray, inputs: np.ndarray, cells: int) -> tuple[np.ndarray, np.ndarray]:
    code, holds = np.zeros((len(inputs) + len(program), 4), np.int32), np.zeros(cells, np.int32)
    for value in range(len(inputs)):
        code[value, 0], holds[inputs[value]] = INPUT, value
    for value in range(len(inputs), len(code)):
        row = program[value - len(inputs)]
        code[value, 0], code[value, 1] = row[0], row[2]
        for slot in range(1, 1 + ARITY[row[0]]):
            code[value, slot] = holds[row[1 + slot]]
        holds[row[1]] = value
    return code, holds


@njit(cache=True)
def _needed(code: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    needed = np.zeros(len(code), np.bool_)
    for value in outputs:
        needed[value] = True
    for value in range(len(code) - 1, -1, -1):
        needed[value] |= code[value, 0] == INPUT
        for slot in range(1, 1 + ARITY[code[value, 0]] * needed[value]):
            needed[code[value, slot]] = True
    return needed


@njit(cache=True)
def _lifetimes(
    code: np.ndarray, inputs: int, outputs: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    start, end, reads = np.zeros((3, len(code)), np.int64)
    for value in range(len(code)):
        start[value] = max(value, inputs - 1)
        end[value] = start[value] + 1
        for slot in range(1, 1 + ARITY[code[value, 0]]):
            end[code[value, slot]] = value
            reads[code[value, slot]] += 1
    for value in outputs:
        end[value] = len(code)
        reads[value] += 1
    return start, end, reads
