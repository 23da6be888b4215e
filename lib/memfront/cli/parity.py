"""`memfront parity`: score, build, optimise and adjudicate circuits."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memfront.cli import options

if TYPE_CHECKING:
    from memfront.parity import Circuit, Task

app = typer.Typer()

TASK_HELP = "tier1, tier2, tier3, small, medium or medium50."
File = Annotated[Path, typer.Argument(metavar="FILE", help="A circuit, plain or gzipped.")]
AnyTask = Annotated[str | None, typer.Option("--task", help=TASK_HELP)]
Cap = Annotated[int | None, typer.Option("--cap", min=2, help="Allow this many lines instead.")]
Output = Annotated[Path, typer.Option("--output", "-o", help="Where to write the circuit.")]
Steps = Annotated[int | None, typer.Option(min=0, help="Steps of local search.")]


@contextmanager
def _quick_start() -> Iterator[None]:
    """Starting numba takes longer than scoring, so spare it what scoring does not need.

    It imports these two modules only to see if they exist, and leaves no garbage worth collecting.
    """
    if "numba" in sys.modules:
        yield
        return
    hidden = [name for name in ("scipy.linalg.cython_blas", "coverage") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    gc.disable()
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
        gc.freeze()
        gc.enable()


def _task(name: str, cap: int | None) -> "Task":
    from memfront.parity.benchmark.tasks import get_task

    return replace(get_task(name), cap=cap or get_task(name).cap)


def _load(path: Path, task: "Task | None", cap: int | None = None) -> "Circuit":
    from memfront.parity.machine.storage import CAP, load

    return load(path, task.cap if task else cap or CAP)


def _size(circuit: "Circuit") -> dict[str, Any]:
    return {"energy": circuit.energy, "instructions": circuit.instructions}


def _describe(path: Path, circuit: "Circuit") -> str:
    return f"{path}: energy {circuit.energy:,}, {circuit.instructions:,} instructions"


def _show(as_json: bool, facts: Any, text: str) -> None:
    if as_json:
        options.print_json(facts)
    else:
        print(text)


@app.command()
@_quick_start()
def score(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Plain or gzipped.")],
    task: AnyTask = None,
    key: Annotated[list[str] | None, typer.Option(help="A suite's key. Repeat to pool.")] = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="A hidden key, at the final size.")
    ] = False,
    final: Annotated[bool, typer.Option("--final", help="The final size, for any key.")] = False,
    pool: Annotated[int, typer.Option(min=1, help="With --fresh, how many suites.")] = 1,
    cap: Cap = None,
    as_json: options.Json = False,
) -> None:
    """Energy of any program; with --task, its accuracy too, by default on the dev suite."""
    from memfront.core.errors import InputError
    from memfront.parity.benchmark import scoring, suites

    if (key and fresh) or (pool > 1 and not fresh):
        raise InputError("give either --key, or --fresh with or without --pool")
    if not task and (key or fresh or final):
        raise InputError("--key, --fresh and --final need --task")
    rules = _task(task, cap) if task else None
    keys = [suites.fresh_key() for _ in range(pool)] if fresh else key
    results, lines = [], []
    for path in files:
        circuit = _load(path, rules, cap)
        if rules:
            result = scoring.score(circuit, rules, keys, final or fresh)
            results.append({"file": path} | asdict(result))
            lines.append(f"{path}: {result}")
        else:
            results.append({"file": path} | _size(circuit) | {"accuracy": None, "instances": 0})
            lines.append(_describe(path, circuit))
    if fresh and keys:
        lines.append("repeat with: --final " + " ".join(f"--key {k}" for k in keys))
    _show(as_json, results if len(files) > 1 else results[0], "\n".join(lines))


@app.command()
def build(
    family: Annotated[
        str, typer.Argument(help="try-each, mask, enum, isd, scan, weight-scan, record or certain.")
    ],
    task: Annotated[str, typer.Option("--task", help=TASK_HELP)],
    output: Output,
    knob: Annotated[int | None, typer.Option(help="The family's q, T, s, cap or band.")] = None,
    outputs: Annotated[int | None, typer.Option(help="Compute only this many labels.")] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="A finer knob of record. Repeatable."),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="For ISD's subsets, or local search.")] = None,
    steps: Steps = None,
    cap: Cap = None,
    as_json: options.Json = False,
) -> None:
    """Write a circuit of one of the paper's families, or of ours."""
    from memfront import parity
    from memfront.parity.record.design import band_design

    rules = _task(task, cap)
    setting = band_design(rules.spec, knob).changed(settings) if settings else knob
    circuit = parity.build(family, rules, setting, outputs=outputs, seed=seed, steps=steps)
    parity.save(circuit, output)
    facts = {"file": output} | _size(circuit)
    if as_json:
        facts["phases"] = parity.energy_profile(circuit).to_dict("records")
    _show(as_json, facts, _describe(output, circuit))


@app.command()
def optimize(
    file: File,
    output: Output,
    task: Annotated[str | None, typer.Option(help="Promises that inputs are bits.")] = None,
    steps: Steps = None,
    seed: Annotated[int, typer.Option(min=0, help="The seed of the local search.")] = 0,
    cap: Cap = None,
    as_json: options.Json = False,
) -> None:
    """Lower a circuit's energy without changing its outputs."""
    from memfront import parity

    rules = _task(task, cap) if task else None
    before = _load(file, rules, cap)
    after = parity.optimize(before, rules, steps, seed, cap)
    parity.save(after, output)
    gain = before.energy / after.energy if after.energy else 1.0
    facts = {"file": output} | _size(after) | {"before": _size(before), "gain": gain}
    _show(
        as_json,
        facts,
        f"{_describe(output, after)}; was {before.energy:,} ({gain:.3g} times as much)",
    )


@app.command()
def profile(
    file: File,
    by: Annotated[str, typer.Option(help="opcode, distance or address.")] = "opcode",
    plot: Annotated[Path | None, typer.Option(help="Draw the reads on the memory grid.")] = None,
    cap: Cap = None,
    as_json: options.Json = False,
) -> None:
    """Where a circuit's energy goes."""
    from memfront import parity

    circuit = _load(file, None, cap)
    frame = parity.energy_profile(circuit, by)
    if plot:
        parity.plots.save(parity.plots.memory_grid(circuit), plot)
    text = frame.to_string(index=False, formatters={"share": "{:.1%}".format})
    _show(as_json, frame.to_dict("records"), text)


@app.command()
def frontier(
    files: Annotated[list[Path] | None, typer.Argument(metavar="[FILE]...", help="Yours.")] = None,
    task: Annotated[str, typer.Option(help="tier1, tier2 or tier3.")] = "tier3",
    ours: Annotated[bool, typer.Option("--ours", help="Add our own families.")] = False,
    plot: Annotated[Path | None, typer.Option(help="Draw it, as PNG, SVG or PDF.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Every point, as CSV.")
    ] = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """The Pareto frontier of the paper's circuits and yours, on the dev suite."""
    import pandas as pd

    from memfront import parity
    from memfront.core import errors, parallel
    from memfront.core.files import write_csv
    from memfront.parity import survey

    if task not in survey.PAPER:
        raise errors.unknown("task", task, survey.PAPER)
    rules = _task(task, None)
    yours = [survey.row("yours", str(f), parity.score(_load(f, rules), rules)) for f in files or []]
    with parallel.cluster(scheduler):
        known = parity.sweep(rules, survey.PAPER[task] + (survey.OURS[task] if ours else []))
    points = pd.DataFrame(known.to_dict("records") + yours)
    points["on_frontier"] = points.index.isin(parity.frontier(points).index)
    if output:
        write_csv(output, points)
    if plot:
        title = f"The least energy for each accuracy, {task}"
        parity.plots.save(parity.plots.frontier(points, title), plot)
    shown = points[points.on_frontier | (points.family == "yours")].sort_values("energy")
    columns = ["family", "setting", "energy", "accuracy", "low", "high", "on_frontier"]
    text = shown[columns].to_string(index=False, float_format="{:.2%}".format)
    _show(as_json, shown.to_dict("records"), text)


@app.command()
def adjudicate(
    file: File,
    band: Annotated[int, typer.Option(help="The recovery claimed, in percent.")],
    key: Annotated[str | None, typer.Option(help="Use suites KEY-0... [default: fresh]")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write keys, hashes and counts as JSON.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Audit a tier-3 circuit for a band. Exits with 1 if the band does not hold."""
    from memfront import parity
    from memfront.core.files import write_json

    verdict = parity.adjudicate(_load(file, _task("tier3", None)), band, key)
    if output:
        write_json(output, verdict.entry())
    again = f"repeat with: --key {verdict.audits[0].key.removesuffix('-0')}"
    _show(as_json, verdict.entry(), f"{file}: {verdict}\n{again}")
    raise typer.Exit(int(not verdict.holds))


@app.command()
def search(
    accuracy: Annotated[float, typer.Option(help="The recovery to hold, as a fraction.")],
    margin: Annotated[float, typer.Option(help="In standard deviations of a suite.")] = 3.0,
    secrets: Annotated[int, typer.Option(min=16, help="The size of the tuning suite.")] = 8192,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the circuit.")
    ] = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Find the cheapest setting of the record family for a recovery rate in tier 3."""
    from memfront import parity
    from memfront.core import parallel

    with parallel.cluster(scheduler):
        trial = parity.search(accuracy, margin, secrets)
    circuit = parity.build("record", "tier3", trial.design)
    if output:
        parity.save(circuit, output)
    settings = " ".join(f"--set {setting}" for setting in trial.design.settings())
    unseen = parity.score(circuit, "tier3", [f"after-search-{index}" for index in range(8)], True)
    text = f"on 8 unseen suites: {unseen}\nmemfront parity build record --task tier3 {settings}"
    _show(as_json, asdict(unseen) | {"design": asdict(trial.design)}, text)
