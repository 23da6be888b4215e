"""Programs over two hidden registers, A and B, which start on the line B = A + d (mod p)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from memfront.core import functions
from memfront.core.errors import InputError

NAMES = "AB"
MAX_MODULUS = 10**6


@dataclass(frozen=True)
class Shift:
    """A register gains a constant, which may be negative."""

    register: int
    constant: int

    def __str__(self) -> str:
        return f"{NAMES[self.register]}={NAMES[self.register]}{self.constant:+}"


@dataclass(frozen=True)
class Mix:
    """A register gains (sign 1) or loses (sign -1) the other."""

    register: int
    sign: int

    def __str__(self) -> str:
        own, other = NAMES[self.register], NAMES[1 - self.register]
        return f"{own}={own}{'+' if self.sign > 0 else '-'}{other}"


@dataclass(frozen=True)
class Observe:
    """A register's residue is reported. With probability `noise` the report is another residue."""

    register: int
    base: int
    residue: int
    noise: float = 0.0

    def __str__(self) -> str:
        noise = f"~{self.noise:g}" if self.noise else ""
        return f"{NAMES[self.register]}%{self.base}={self.residue}{noise}"


@dataclass(frozen=True)
class Split:
    """A register gains one of several constants, and nobody sees which."""

    register: int
    constants: tuple[int, ...]
    probabilities: tuple[float, ...]

    def __str__(self) -> str:
        pairs = zip(self.constants, self.probabilities, strict=True)
        branches = ",".join(f"{constant}:{chance:.6g}" for constant, chance in pairs)
        return f"{NAMES[self.register]}={NAMES[self.register]}+{{{branches}}}"


@dataclass(frozen=True)
class Move:
    """A step of your own: `function(a, b)` takes two arrays, and returns the new `(a, b)`."""

    function: Callable[..., Any]

    def __str__(self) -> str:
        return functions.name_of(self.function)


Step = Shift | Mix | Observe | Split | Move


def as_step(given: object) -> Step:
    """A step, or a function as one. Anything else is refused."""
    if isinstance(given, Step):
        return given
    if callable(given) and not isinstance(given, type):
        return Move(given)
    raise InputError(
        f"{given!r:.60} is not a step; give a function of (a, b), or the steps of support.parse"
    )


@dataclass(frozen=True, repr=False)
class Program:
    """Steps on two registers modulo `modulus`, which start with B = A + `offset`.

    A step is one of `support.parse(...).steps`, or a function `step(a, b)` of two arrays of whole
    numbers, which returns the new `(a, b)`. These are reduced modulo p, and pairs that meet merge.
    """

    modulus: int
    offset: int  # d
    steps: tuple[Step, ...]

    def __post_init__(self) -> None:
        if not 2 <= self.modulus <= MAX_MODULUS:
            raise InputError(f"the modulus must be from 2 to {MAX_MODULUS:,}, not {self.modulus}")
        object.__setattr__(self, "steps", tuple(map(as_step, self.steps)))

    def __str__(self) -> str:
        return "; ".join(map(str, self.steps))

    def __repr__(self) -> str:
        return f"Program(B=A+{self.offset} mod {self.modulus}: {self})"
