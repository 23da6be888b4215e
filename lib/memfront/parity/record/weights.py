"""Is a packed column light? Clearing lowest bits answers that sooner than counting them.

Adding a column's cells bit by bit gives a cell of `ones` and a cell of `twos`, so that its weight
is popcount(ones) + 2 * popcount(twos).
"""

from memfront.parity.machine.builder import Cell
from memfront.parity.record.columns import Column, without_lowest


def encode(column: Column) -> Column:
    """A linear code in which that sum takes two instructions. Columns still add by XOR."""
    if len(column) < 3:
        return column
    a, b, c = column
    return [(d := a ^ b) ^ c, d, a ^ c]


def decode(coded: Column) -> Column:
    if len(coded) < 3:
        return coded
    ones, d, g = coded
    return [(b := ones ^ g) ^ d, b, ones ^ d]


def rejects(coded: Column, weight: int, exact: bool) -> Cell:
    """Zero if the column weighs `weight` or one less, which the parity column makes up.

    Unless `exact`, lighter columns pass too, and so do a few that are one heavier.
    """
    ones, twos = _ones_and_twos(coded)
    heavy = _exceeds(ones, twos, weight, exact)
    if exact and weight >= 2:
        return _exceeds(ones, twos, weight - 2, exact).choose(heavy, 1)
    return heavy


def _ones_and_twos(coded: Column) -> tuple[Cell, Cell | None]:
    if len(coded) == 3:
        return coded[0], (coded[1] | coded[2]) ^ coded[0]  # the majority
    return (coded[0] ^ coded[1], coded[0] & coded[1]) if len(coded) == 2 else (coded[0], None)


def _exceeds(ones: Cell, twos: Cell | None, weight: int, exact: bool) -> Cell:
    """Not zero if the weight is above `weight`."""
    if twos is None or weight < 2:
        return _clear(ones, weight) if twos is None else _clear(ones, weight) | twos
    return without_lowest(_remainder(ones, twos, weight, exact))


def _remainder(ones: Cell, twos: Cell, weight: int, exact: bool) -> Cell:
    """A cell with at most one bit if the weight is at most `weight`, and otherwise with more."""
    if weight > 3:
        with_a_two = _remainder(ones, without_lowest(twos), weight - 2, exact)
        return twos.choose(with_a_two, _clear(ones, weight - 1))
    rest = _clear(ones, weight - 2)  # room remains for one two, or for two ones
    if exact:
        return twos.choose(rest.choose(3, twos), without_lowest(rest))
    return rest - twos.eq(0) & rest | twos


def _clear(bits: Cell, count: int) -> Cell:
    for _ in range(count):
        bits = without_lowest(bits)
    return bits
