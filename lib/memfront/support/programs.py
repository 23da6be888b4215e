"""Programs over two hidden registers, A and B, which start on the line B = A + d (mod p)."""

from dataclasses import dataclass

from memfront.core.errors import InputError

A, B = 0, 1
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


Step = Shift | Mix | Observe | Split


@dataclass(frozen=True, repr=False)
class Program:
    modulus: int
    offset: int  # d
    steps: tuple[Step, ...]

    def __post_init__(self) -> None:
        if not 2 <= self.modulus <= MAX_MODULUS:
            raise InputError(f"the modulus must be from 2 to {MAX_MODULUS:,}, not {self.modulus}")

    def __str__(self) -> str:
        return "; ".join(map(str, self.steps))

    def __repr__(self) -> str:
        return f"Program(B=A+{self.offset} mod {self.modulus}: {self})"
