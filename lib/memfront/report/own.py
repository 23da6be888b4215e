"""A user's own notebooks and claims, beside those that an installed wheel brings."""

from collections.abc import Sequence
from pathlib import Path

from memfront.core import paths
from memfront.core.errors import InputError
from memfront.core.readers import read_rows
from memfront.report import ledger


def claims() -> dict[str, ledger.Claim]:
    """The ledger, and then the new ids in the working folder's `data/published/claims.csv`."""
    found, file = ledger.claims(), paths.home() / "data" / "published" / "claims.csv"
    if paths.IN_CHECKOUT or not file.exists():
        return found
    added: dict[str, ledger.Claim] = {}
    for row in read_rows(file, ledger.Claim.__annotations__):
        if row.text("id") in added:
            raise row.error(f"the id {row.text('id')!r} is used twice")
        if row.text("id") not in found:
            added[row.text("id")] = ledger._claim(row)
    return found | added


def select(patterns: Sequence[str]) -> list[Path]:
    """The notebooks whose name holds any of `patterns`; all of them if there is none."""
    available = paths.notebooks()
    for pattern in patterns:
        if not any(pattern in path.stem for path in available):
            names = ", ".join(path.stem for path in available)
            raise InputError(f"--only {pattern!r} matches no notebook; there are {names}")
    return [n for n in available if not patterns or any(p in n.stem for p in patterns)]
