"""`memfront reproduce`: run the notebooks and write the report."""

import re
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memfront.cli import options
from memfront.core.errors import InputError

if TYPE_CHECKING:
    from memfront.report.runner import Job, Outcome

app = typer.Typer()


@app.command(
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    options_metavar="[OPTIONS] [-p NAME VALUE]...",
)
def reproduce(
    context: typer.Context,
    profile: options.Profile = "quick",
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Run notebooks whose name holds this. Repeatable."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Default: here for a plain quick run, else runs/<profile>."
        ),
    ] = None,
    data_dir: options.DataDir = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Ignore the cache.")] = False,
    scheduler: options.Scheduler = None,
    models: options.Models = None,
    base_url: options.BaseUrl = None,
    device: options.Device = "auto",
    dtype: options.Dtype = "auto",
    as_json: options.Json = False,
) -> None:
    """Regenerate every table, figure and verdict, and the HTML report.

    -p NAME VALUE sets a parameter in the notebooks that declare it, and may be repeated.
    """
    from dataclasses import asdict

    from memfront.core import files, profiles
    from memfront.report import catalogue, results, runner, site
    from memfront.report.layout import Layout

    if data_dir and not data_dir.is_dir():
        raise InputError("--data-dir is not a folder", data_dir)
    data = str(data_dir.resolve()) if data_dir else None
    chosen = profiles.Profile(profile, tuple(models or ()), base_url, device, dtype, data)
    given = _parameters(context.args)
    notebooks = catalogue.select(only or [])
    parameters = catalogue.assign(notebooks, given)
    plain = chosen == profiles.Profile() and not given
    layout = Layout((out or (Path() if plain else Path("runs", profile))).resolve())
    layout.reports.mkdir(parents=True, exist_ok=True)

    with files.lock(layout.reports / ".lock"):  # an unwritable folder fails here, before the work
        outcomes = _run(runner.Job(notebooks, parameters, chosen, layout, fresh, scheduler))
        command = _without_passwords(shlex.join(["memfront", *sys.argv[1:]]))
        settings = asdict(chosen) | {"base_url": base_url and _without_passwords(base_url)}
        claims = site.build(layout, command, profile=settings)

    failed = [outcome.notebook for outcome in outcomes if outcome.error]
    counts, headline = results.count(claims), results.count(claims[claims.headline])
    if as_json:
        report = {"claims": counts, "headline": headline, "failed": failed, "report": layout.index}
        options.print_json(report)
    else:
        if failed:
            print(f"Failed: {', '.join(failed)}")
        for label, verdicts in (("Headline claims", headline), ("All claims", counts)):
            print(f"{label}: {', '.join(f'{n} {verdict}' for verdict, n in verdicts.items())}")
        print(f"Report: {layout.index}")
    raise typer.Exit(1 if failed else 0)


def _without_passwords(text: str) -> str:
    return re.sub(r"(?<=://)[^/@\s]+@", "", text)


def _parameters(arguments: list[str]) -> dict[str, str]:
    """Typer has no repeatable option of two values, so `-p NAME VALUE` is read here."""
    given = {}
    for start in range(0, len(arguments), 3):
        match arguments[start : start + 3]:
            case ["-p", name, value]:
                given[name] = value
            case ["-p", *_]:
                raise InputError("-p takes a name and a value, as in: -p seed 5")
            case [other, *_]:
                raise InputError(f"unexpected argument {other!r}; see memfront reproduce --help")
    return given


def _run(job: "Job") -> list["Outcome"]:
    """Run the job, with a bar of cells on a terminal and a line for each finished notebook."""
    from tqdm import tqdm

    from memfront.report import runner

    cells = sum(1 + sum(c.cell_type == "code" for c in n.read().cells) for n in job.notebooks)
    finished = []
    print(f"Running {len(job.notebooks)} notebooks at profile {job.profile.name}", file=sys.stderr)
    layout = "{percentage:3.0f}%|{bar:20}| {n}/{total} cells, {elapsed} {desc}"
    with tqdm(total=cells, leave=False, disable=None, bar_format=layout) as bar:

        def on_cell(notebook: str) -> None:
            bar.set_description_str(notebook, refresh=False)
            bar.update()

        def on_finish(outcome: "Outcome") -> None:
            finished.append(outcome)
            state = f"FAILED: {outcome.error}" if outcome.error else "done"
            place = f"[{len(finished):2}/{len(job.notebooks)}]"
            tqdm.write(
                f"{place} {outcome.notebook:28} {outcome.seconds:6.1f} s  {state}", sys.stderr
            )

        return runner.run(job, on_cell, on_finish)
