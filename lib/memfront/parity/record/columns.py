"""A column of bits held in a few cells, so that one instruction acts on several rows."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from memfront.parity.machine.builder import Cell

Column = list[Cell]


def pack(bits: Sequence[Cell], widths: Sequence[int]) -> Column:
    bounds = pairwise([0, *accumulate(widths)])
    return [_pack_cell(bits[start:end]) for start, end in bounds]


def _pack_cell(bits: Sequence[Cell]) -> Cell:
    cell = bits[0]
    for index, bit in enumerate(bits[1:]):
        cell = (cell + cell if index else cell * 2) + bit  # an input is too far to read twice
    return cell


def add(left: Column, right: Column) -> Column:
    return [a ^ b for a, b in zip(left, right, strict=True)]


def add_if(flag: Cell, column: Column, addend: Column) -> Column:
    """`flag` is 0 or 1. A product reads two cells, where a `select` would read three."""
    return [cell ^ flag * other for cell, other in zip(column, addend, strict=True)]


def swap_unless(keep: Cell, left: Column, right: Column) -> tuple[Column, Column]:
    pairs = [(keep.choose(a, b), keep.choose(b, a)) for a, b in zip(left, right, strict=True)]
    return [a for a, _ in pairs], [b for _, b in pairs]


def unpack(cell: Cell, width: int) -> list[Cell]:
    """The bits that `pack` put into one cell."""
    shifted = [cell // 2**place if place < 7 else cell < 0 for place in reversed(range(width))]
    return [shifted[0], *(bits & 1 for bits in shifted[1:])]


def parity(bits: Cell) -> Cell:
    """Fold pairs of bits; a product then adds the four results up in the sign."""
    return ((bits + bits ^ bits) & 0xAA) * 0x55 < 0


def lowest(bits: Cell) -> Cell:
    """Only the lowest 1."""
    return -bits & bits


def without_lowest(bits: Cell) -> Cell:
    return bits - 1 & bits
