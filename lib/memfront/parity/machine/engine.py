"""The compiled machine: each instruction acts on a block of instances, and each core on a block."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numba import config, njit
from numpy.typing import ArrayLike

from memfront.core.errors import InputError
from memfront.parity.machine.circuit import Circuit
from memfront.parity.machine.isa import Op

MIN_LANES, MAX_LANES = 256, 512  # instances in a block
BLOCK_BYTES = 2**27  # a circuit with very many cells gets narrower blocks


def run(circuit: Circuit, inputs: ArrayLike) -> np.ndarray:
    """Signed bytes (instances, outputs) from whole numbers (instances, inputs)."""
    values = np.asarray(inputs)
    if values.ndim != 2 or (values.size and values.dtype.kind not in "biu"):
        raise InputError("inputs must be whole numbers, with one row for each instance")
    if values.shape[1] != len(circuit.inputs):
        cause = f"the circuit has {len(circuit.inputs):,} inputs, not {values.shape[1]:,}"
        raise circuit.error(-1, cause)
    cells = len(circuit.addresses) + 1  # the last is spare
    threads = config.NUMBA_NUM_THREADS
    lanes = int(np.clip(-(-len(values) // (64 * threads)) * 64, MIN_LANES, MAX_LANES))
    lanes = max(1, min(lanes, BLOCK_BYTES // cells))
    outputs = np.empty((len(values), len(circuit.outputs)), np.int8)

    def run_block(start: int) -> int:
        block = values[start : start + lanes]
        width, space = np.uint64(len(block)), np.empty(cells * len(block) + 64, np.int8)
        memory = space[-space.ctypes.data % 64 :][: cells * len(block)]  # on a cache line
        memory.reshape(cells, -1)[circuit.inputs] = block.T
        rows = np.arange(cells, dtype=np.uint64) * width
        stopped = _execute(circuit.code, memory, rows, width)
        outputs[start : start + lanes] = memory.reshape(cells, -1)[rows[circuit.outputs] // width].T
        return stopped

    with ThreadPoolExecutor(threads) as pool:
        stopped = min(pool.map(run_block, range(0, len(values), lanes)), default=None)
    if stopped is not None and stopped < circuit.instructions:
        raise circuit.zero_divisor(stopped)
    return outputs


@njit(cache=True, nogil=True, error_model="numpy")
def _execute(code: np.ndarray, m: np.ndarray, rows: np.ndarray, lanes: int) -> int:
    """Run until the end or a zero divisor, and return the index reached.

    Cell c starts at `m[rows[c]]`. Each result goes to the spare row, which then trades places with
    the destination's: a loop that wrote over its own operand would not be vectorised.
    """
    d = rows[-1]
    for index in range(len(code)):
        op = code[index, 0]
        a = rows[np.uint32(code[index, 2] if op != Op.SET else 0)]
        b, c = rows[np.uint32(code[index, 3])], rows[np.uint32(code[index, 4])]
        if op == Op.XOR:
            for i in range(lanes):
                m[d + i] = m[a + i] ^ m[b + i]
        elif op == Op.SELECT:
            for i in range(lanes):
                yes, no = m[b + i], m[c + i]
                m[d + i] = yes if m[a + i] else no
        elif op == Op.ADD:
            for i in range(lanes):
                m[d + i] = m[a + i] + m[b + i]
        elif op == Op.AND:
            for i in range(lanes):
                m[d + i] = m[a + i] & m[b + i]
        elif op == Op.OR:
            for i in range(lanes):
                m[d + i] = m[a + i] | m[b + i]
        elif op == Op.SUB:
            for i in range(lanes):
                m[d + i] = m[a + i] - m[b + i]
        elif op == Op.MUL:
            for i in range(lanes):
                m[d + i] = m[a + i] * m[b + i]
        elif op == Op.SET:
            literal = code[index, 2]
            for i in range(lanes):
                m[d + i] = literal
        elif op == Op.COPY or op == Op.NOT:
            flip = -int(op == Op.NOT)
            for i in range(lanes):
                m[d + i] = m[a + i] ^ flip
        elif op == Op.ABS:
            for i in range(lanes):
                m[d + i] = abs(m[a + i])
        elif op == Op.DIV:
            for i in range(lanes):
                if m[b + i] == 0:
                    return index
            for i in range(lanes):  # exact in single precision, which unlike integers vectorises
                m[d + i] = np.int32(np.floor(np.float32(m[a + i]) / np.float32(m[b + i])))
        elif op == Op.EQ or op == Op.NE:
            negate = op == Op.NE
            for i in range(lanes):
                m[d + i] = (m[a + i] == m[b + i]) ^ negate
        else:
            negate = op == Op.LE or op == Op.GE
            if op == Op.GT or op == Op.LE:
                a, b = b, a
            for i in range(lanes):
                m[d + i] = (m[a + i] < m[b + i]) ^ negate
        destination = np.uint32(code[index, 1])
        rows[destination], d = d, rows[destination]
    return len(code)
