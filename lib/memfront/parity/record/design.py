"""The knobs of the record family."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from math import ceil, comb
from typing import Any

from memfront.core.errors import InputError, unknown
from memfront.parity.benchmark.tasks import TIER3, Spec

MAX_FREE = 15  # a free column's number must fit in half a cell
MAX_CHOSEN = 3  # free columns in a state
SWITCHES = ("exact", "late", "mixing")


@dataclass(frozen=True)
class Design:
    """How much of an instance a record circuit reads, and how hard it looks."""

    cells: tuple[int, ...] = (6, 6, 6)  # training rows in each cell of a packed column
    columns: int = 32  # how many are read; the secret is lost if it lies in another
    states: int = 92  # choices of free columns to try, fewest columns first
    safety: int = 6  # swaps make each pivot fail with probability about 2^-safety
    roaming: int = 0  # how many of the last pivots may lie in any cell
    second_states: int = 0  # states to try in a second basis, whose free columns were pivots
    exact: bool = False  # weight tests that no other solution can pass
    shift: int = 0  # the first column that is read
    late: bool = False  # the last cell stays out of the elimination until its own pivots
    mixing: bool = False  # pivots and free columns trade places on a whim of the data
    exchanges: int = 0  # if set, the second basis is a cheap one: so many pivots, and no swaps
    skipped: int = 0  # the first so many of those exchanges bring in a column that no state tries

    @property
    def rows(self) -> int:
        return sum(self.cells)

    @property
    def free(self) -> int:
        """Each row fixes one column, and the parity of the secret's weight fixes another."""
        return self.columns - self.rows - 1

    def order(self, spec: Spec) -> list[int]:
        """The columns that are read, in turn."""
        return [(self.shift + place) % spec.n_bits for place in range(self.columns)]

    def most_states(self, spec: Spec) -> int:
        return _states(self.free, min(MAX_CHOSEN, spec.k_secret))

    def coverage(self, spec: Spec) -> float:
        """The share of secrets in reach of the first basis: recovery if nothing went wrong."""
        left, secrets = self.states, 0
        for chosen in range(min(MAX_CHOSEN, spec.k_secret) + 1):
            tried = min(left, comb(self.free, chosen))
            secrets += tried * comb(self.rows + 1, spec.k_secret - chosen)
            left -= tried
        return secrets / spec.candidates

    def __str__(self) -> str:
        return " ".join(s for s in self.settings() if not s.endswith("=0"))

    def changed(self, settings: Iterable[str]) -> "Design":
        """This design with settings such as `columns=30` or `cells=8,8`.

        Refinements that the settings do not name are cut down to fit.
        """
        changes: dict[str, Any] = {}
        for name, _, text in (setting.partition("=") for setting in settings):
            if name not in asdict(self):
                raise unknown("setting", name, asdict(self))
            try:
                changes[name] = tuple(map(int, text.split(","))) if name == "cells" else int(text)
            except ValueError:
                raise InputError(f"{name} takes whole numbers, not {text!r}") from None
        changes |= {name: bool(changes[name]) for name in SWITCHES if name in changes}
        new = replace(self, **changes)
        free = max(new.free, 0)
        fitted: dict[str, Any] = {
            "late": new.late and len(new.cells) > 1,
            "exchanges": min(new.exchanges, free, new.rows),
            "skipped": min(new.skipped, new.exchanges, free, new.rows),
            "second_states": min(new.second_states, _states(free, MAX_CHOSEN)),
        }
        return replace(new, **fitted | changes)

    def settings(self) -> list[str]:
        """Every knob, as `changed` reads it."""
        values = asdict(self) | {name: int(getattr(self, name)) for name in SWITCHES}
        values["cells"] = ",".join(map(str, self.cells))
        return [f"{name}={value}" for name, value in values.items()]

    def check(self, spec: Spec) -> None:
        if not (1 <= len(self.cells) <= 3 and all(1 <= width <= 8 for width in self.cells)):
            raise InputError("cells must be one to three counts of rows, each from 1 to 8")
        _require("the number of rows", self.rows, 1, spec.m_train)
        _require("columns", self.columns, self.rows + 2, min(spec.n_bits, self.rows + 1 + MAX_FREE))
        _require("states", self.states, 1, self.most_states(spec))
        _require("second_states", self.second_states, 0, self.most_states(spec))
        _require("safety", self.safety, 1, 64)
        _require("roaming", self.roaming, 0, self.rows)
        if self.late and len(self.cells) < 2:
            raise InputError("late needs two or three cells")
        _require("exchanges", self.exchanges, 0, min(self.free, self.rows))
        _require("skipped", self.skipped, 0, self.exchanges)
        _require("shift", self.shift, 0, spec.n_bits - 1)


# The leaderboard's bands. Those up to 60 are what `tuning.search` finds for them. For 80 it finds
# 34 second states, but on a tuning suite four times as large the margin takes 40.
BANDS = {
    20: Design((8, 8, 1), columns=27, states=45, safety=5, late=True, mixing=True),
    40: Design((8, 8, 2), columns=30, states=59, safety=5, late=True, mixing=True),
    60: Design((8, 8, 2), states=94, late=True, mixing=True),
    80: Design(
        (8, 8, 2), safety=7, second_states=40, late=True, mixing=True, exchanges=9, skipped=4
    ),
    100: Design((8, 8, 2), safety=19, roaming=4, second_states=158, exact=True, late=True),
}


def even_cells(rows: int) -> tuple[int, ...]:
    """The fewest cells that hold `rows`, filled evenly."""
    count = ceil(rows / 8)
    return tuple((rows + cell) // count for cell in range(count))


def band_design(spec: Spec, band: int | None = None) -> Design:
    """The design for a band. Sizes other than the leaderboard's have one, which tries hardest."""
    if spec[:3] == TIER3.spec[:3]:
        if band is not None and band not in BANDS:
            raise unknown("band", band, BANDS)
        return BANDS[band or 100]
    if band not in (None, 100):
        raise InputError("bands below 100 exist only for tiers 2 and 3")
    columns = min(spec.n_bits, spec.m_train + 1 + MAX_FREE)
    cells = even_cells(max(1, min(spec.m_train, columns - 2)))
    design = Design(cells, columns, safety=columns, exact=True)
    return replace(design, states=design.most_states(spec))


def _states(free: int, chosen: int) -> int:
    return sum(comb(free, t) for t in range(chosen + 1))


def _require(name: str, value: int, low: int, high: int) -> None:
    if not low <= value <= high:
        raise InputError(f"{name} must be from {low} to {high}, not {value}")
