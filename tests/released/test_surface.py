"""Names, arguments, flags, columns and keys may be added. None that was released may go."""

import contextlib
import shutil

import pytest

# Tables that f7b1e80 had already stopped writing. No other may join them.
GONE = {
    "memory_generated_tasks", "memory_generated_selectivity", "memory_generated_answers",
    "memory_generated_recall", "memory_generated_abstention", "guard_advice", "guard_factorial",
    "guard_selectors", "guard_leak_audit", "guard_feedback", "guard_benchmark_factorial",
    "guard_across_models",
}  # fmt: skip


def broken(before, now):
    """Why a call that fitted the parameters `before` may not fit those of `now`, if it may not."""
    before, now = ([(p.split(" ", 2) + [""])[:3] for p in side] for side in (before, now))
    places = {name: (place, kind, default) for place, (name, kind, default) in enumerate(now)}
    for place, (name, kind, default) in enumerate(before):
        if kind.startswith("VAR"):
            if kind not in {kind for _, kind, _ in now}:
                yield f"*{name} is gone"
        elif name not in places:
            yield f"{name} is gone"
        elif kind != "KEYWORD_ONLY" and places[name][:2] != (place, kind):
            yield f"{name} has moved"
        elif default and (not places[name][2] or default not in ("...", places[name][2])):
            yield f"{name} had the default {default}"
    for name, kind, default in now:
        if not (default or kind.startswith("VAR") or name in {name for name, *_ in before}):
            yield f"{name} is new, and has no default"


@pytest.mark.parametrize(
    ("now", "faults"),
    [
        (["a POSITIONAL_OR_KEYWORD", "b POSITIONAL_OR_KEYWORD 1", "c KEYWORD_ONLY 2"], 0),
        (["a POSITIONAL_OR_KEYWORD", "b POSITIONAL_OR_KEYWORD 1", "c KEYWORD_ONLY"], 1),
        (["a POSITIONAL_OR_KEYWORD", "b POSITIONAL_OR_KEYWORD 2"], 1),
        (["a POSITIONAL_OR_KEYWORD", "b KEYWORD_ONLY 1"], 1),
        (["a POSITIONAL_OR_KEYWORD"], 1),
    ],
)
def test_an_addition_passes_and_a_change_does_not(now, faults):
    assert len([*broken(["a POSITIONAL_OR_KEYWORD", "b POSITIONAL_OR_KEYWORD 1"], now)]) == faults


def test_every_name_takes_the_calls_that_it_took(released, today):
    now = today.surface()
    assert not released.surface.keys() - now.keys()
    called = {name: before for name, before in released.surface.items() if before is not None}
    faults = [f"{n}: {why}" for n, before in called.items() for why in broken(before, now[n] or [])]
    assert not faults


def test_every_command_takes_its_flags(released, today):
    now = today.flags()
    assert not released.flags.keys() - now.keys()
    for command, flags in released.flags.items():
        assert not flags.items() - now[command].items(), command


@pytest.fixture(scope="session")
def shapes(today, tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("shapes")):
        shutil.copytree(today.HERE / "inputs", "inputs")
        return today.shapes()


def test_outputs_keep_their_files_columns_and_keys(released, shapes):
    assert not released.shapes.keys() - shapes.keys()
    for name, before in released.shapes.items():
        assert [key for key in shapes[name] if key in before] == before, name


def test_the_notebooks_tables_keep_their_columns(released, today):
    now = today.tables()
    assert released.tables.keys() - now.keys() <= (GONE if released.commit == "386cff7" else set())
    for name in released.tables.keys() & now.keys():
        assert set(released.tables[name]) <= set(now[name]), name
