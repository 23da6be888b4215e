"""The compiled machine: each instruction acts on a block of instances, and each core on a block."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, njit, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import ArrayLike

from memfront.core.errors import InputError
from memfront.parity.machine.circuit import Circuit
from memfront.parity.machine.isa import Op

VECTOR = 64  # instances in one step of an instruction
MIN_LANES, MAX_LANES = 256, 512  # instances in a block
BLOCK_BYTES = 2**27  # a circuit with very many cells gets narrower blocks
BYTES = ir.VectorType(ir.IntType(8), VECTOR)
ZEROS = BYTES([0] * VECTOR)


def run(circuit: Circuit, inputs: ArrayLike) -> np.ndarray:
    """Signed bytes (instances, outputs) from whole numbers (instances, inputs)."""
    values = np.asarray(inputs)
    if values.ndim != 2 or (values.size and values.dtype.kind not in "biu"):
        raise InputError("inputs must be whole numbers, with one row for each instance")
    if values.shape[1] != len(circuit.inputs):
        cause = f"the circuit has {len(circuit.inputs):,} inputs, not {values.shape[1]:,}"
        raise circuit.error(-1, cause)
    cells, threads = len(circuit.addresses), config.NUMBA_NUM_THREADS
    lanes = int(np.clip(-(-len(values) // (VECTOR * threads)) * VECTOR, MIN_LANES, MAX_LANES))
    lanes = max(1, min(lanes, BLOCK_BYTES // max(cells, 1)) // VECTOR) * VECTOR
    outputs = np.empty((len(values), len(circuit.outputs)), np.int8)

    def run_block(start: int) -> int:
        block = values[start : start + lanes]
        width = -(-len(block) // VECTOR) * VECTOR
        space = np.empty(cells * width + 64, np.int8)
        memory = space[-space.ctypes.data % 64 :][: cells * width].reshape(cells, width)  # aligned
        memory[circuit.inputs, : len(block)] = block.T
        stopped = _execute(circuit.code, memory, len(block))
        outputs[start : start + lanes] = memory[circuit.outputs, : len(block)].T
        return stopped

    with ThreadPoolExecutor(threads) as pool:
        stopped = min(pool.map(run_block, range(0, len(values), lanes)), default=None)
    if stopped is not None and stopped < circuit.instructions:
        raise circuit.zero_divisor(stopped)
    return outputs


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda emit, a, b, c: emit.zext(emit.icmp_signed(sign, a, b), BYTES)


def _absolute(emit: Any, a: Any, b: Any, c: Any) -> Any:
    return emit.select(emit.icmp_signed("<", a, ZEROS), emit.sub(ZEROS, a), a)


# How LLVM computes each operation on vectors of bytes. Written as a plain loop, an instruction
# takes half as long again, for the compiler must first check whether its cells overlap.
_VECTOR_OPS: dict[Op, Callable[..., Any]] = {
    Op.COPY: lambda emit, a, b, c: a,
    Op.NOT: lambda emit, a, b, c: emit.xor(a, BYTES([-1] * VECTOR)),
    Op.ABS: _absolute,
    Op.ADD: lambda emit, a, b, c: emit.add(a, b),
    Op.SUB: lambda emit, a, b, c: emit.sub(a, b),
    Op.MUL: lambda emit, a, b, c: emit.mul(a, b),
    Op.AND: lambda emit, a, b, c: emit.and_(a, b),
    Op.OR: lambda emit, a, b, c: emit.or_(a, b),
    Op.XOR: lambda emit, a, b, c: emit.xor(a, b),
    Op.EQ: _comparison("=="),
    Op.NE: _comparison("!="),
    Op.LT: _comparison("<"),
    Op.LE: _comparison("<="),
    Op.GT: _comparison(">"),
    Op.GE: _comparison(">="),
    Op.SELECT: lambda emit, a, b, c: emit.select(emit.icmp_signed("!=", a, ZEROS), b, c),
}


@intrinsic
def _in_vectors(_: Any, *arguments: Any) -> tuple[Any, Callable[..., Any]]:
    """(memory, op, d, a, b, c): run an operation of `_VECTOR_OPS`, or return False for another."""

    def generate(context: Any, emit: Any, signature: Any, values: Any) -> Any:
        memory, op, *cells = cgutils.unpack_tuple(emit, values[0])
        memory = context.make_array(arguments[0])(context, emit, memory)
        width = emit.extract_value(memory.shape, 1)
        starts = [emit.gep(memory.data, [emit.mul(emit.sext(c, width.type), width)]) for c in cells]
        done = emit.append_basic_block()
        switch, begun = emit.switch(op, done), emit.block
        with emit.goto_block(done):
            known = emit.phi(cgutils.bool_t)
        known.add_incoming(cgutils.false_bit, begun)
        for case, compute in _VECTOR_OPS.items():
            switch.add_case(op.type(int(case)), block := emit.append_basic_block())
            emit.position_at_end(block)
            with cgutils.for_range_slice(emit, width.type(0), width, width.type(VECTOR)) as (at, _):
                d, *sources = (emit.bitcast(emit.gep(s, [at]), BYTES.as_pointer()) for s in starts)
                emit.store(compute(emit, *(emit.load(s, align=1) for s in sources)), d, align=1)
            known.add_incoming(cgutils.true_bit, emit.block)
            emit.branch(done)
        emit.position_at_end(done)
        return known

    return types.boolean(types.StarArgTuple(arguments)), generate


@njit(cache=True, nogil=True, error_model="numpy")
def _execute(code: np.ndarray, memory: np.ndarray, lanes: int) -> int:
    """Run until the end or a zero divisor, and return the index reached.

    `memory` has a row for each cell. What lies past the first `lanes` columns is padding.
    """
    for index in range(len(code)):
        op, d, a, b = code[index, 0], code[index, 1], code[index, 2], code[index, 3]
        if _in_vectors(memory, op, d, a, b, code[index, 4]):
            continue
        if op == Op.SET:
            for i in range(lanes):
                memory[d, i] = a
            continue
        for i in range(lanes):
            if memory[b, i] == 0:
                return index
        for i in range(lanes):  # exact in single precision, which unlike integers vectorises
            memory[d, i] = np.int32(np.floor(np.float32(memory[a, i]) / np.float32(memory[b, i])))
    return len(code)
