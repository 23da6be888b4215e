"""Reading a program in the paper's notation: `A=A+3; B%5=2; B=B-A`."""

import math
import re
import unicodedata

from memfront.core.errors import InputError
from memfront.core.files import PathLike
from memfront.support.programs import NAMES, Mix, Observe, Program, Shift, Split, Step

MAX_STEPS = 10_000
_WHOLE = r"\d{1,18}"
_CHANCE = r"(?:\d+\.?\d*|\.\d+)(?:E-?\d+)?"
_UPDATE = r"([AB])(?:=\1([+-])|([+-])=)(.+)"
_EXAMPLES = "A=A+3, B=B-A, A%5=2, A%5=2~0.1 or A=A+{1:0.7,4:0.3}"


def parse(text: str, modulus: int = 11, offset: int = 0, path: PathLike | None = None) -> Program:
    """A program whose steps are separated by semicolons or lines. `#` starts a comment.

    `offset` is the d of the starting line B = A + d. `path` only names the file in errors.
    """
    Program(modulus, offset, ())
    steps: list[Step] = []
    for number, line in enumerate(text.lstrip("\ufeff").splitlines(), 1):
        for written in filter(None, map(str.strip, line.partition("#")[0].split(";"))):
            try:
                steps.append(_step(written, modulus))
            except InputError as error:
                cause = f"step {len(steps) + 1}, {written[:40]!r}: {error.cause}"
                raise InputError(cause, path, number) from None
            if len(steps) > MAX_STEPS:
                raise InputError(f"more than {MAX_STEPS:,} steps", path, number)
    return Program(modulus, offset % modulus, tuple(steps))


def _step(written: str, modulus: int) -> Step:
    tidy = re.sub("[−–—]", "-", unicodedata.normalize("NFKC", written).upper())
    text = re.sub(r"(?<!\d)\s+|\s+(?![\s\d])", "", tidy)  # "1 2" stays an error
    if found := re.fullmatch(rf"([AB])(?:%|MOD)({_WHOLE})==?({_WHOLE})(?:~({_CHANCE}))?", text):
        base, residue, noise = int(found[2]), int(found[3]), float(found[4] or 0)
        if residue >= base:
            raise InputError(f"no number leaves {residue} when divided by {base}")
        if noise >= 1 or (noise and base == 1):
            raise InputError("noise must be below 1, with at least two residues to confuse")
        return Observe(NAMES.index(found[1]), base, residue, noise)
    if found := re.fullmatch(_UPDATE, text):
        register, operand = NAMES.index(found[1]), found[4]
        sign = 1 if (found[2] or found[3]) == "+" else -1
        if operand == NAMES[1 - register]:
            return Mix(register, sign)
        if re.fullmatch(_WHOLE, operand):
            return Shift(register, sign * (int(operand) % modulus))
        if operand[0] + operand[-1] == "{}":
            return _split(register, sign, operand[1:-1].split(","), modulus)
    raise InputError(f"expected a step like {_EXAMPLES}")


def _split(register: int, sign: int, branches: list[str], modulus: int) -> Split:
    found = [re.fullmatch(rf"(-?{_WHOLE})(?::({_CHANCE}))?", branch) for branch in branches]
    pairs = [match.groups() for match in found if match]
    if len(pairs) < len(branches) or len({chance is None for _, chance in pairs}) > 1:
        raise InputError("write the branches as {1:0.7,4:0.3}, or as {1,4} for equal chances")
    chances = tuple(float(chance or 1 / len(pairs)) for _, chance in pairs)
    if not math.isclose(sum(chances), 1, abs_tol=1e-4):
        raise InputError(f"the probabilities add up to {sum(chances):g}, not 1")
    return Split(register, tuple(sign * int(constant) % modulus for constant, _ in pairs), chances)
