"""`memfront memory`: the benchmark, and a store of memories to fit, list and ask."""

import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from memfront.cli import options

app = typer.Typer()

# Settings by name: the type, and the help. Each is a flag. The first four groups are the authors',
# and `run` also reads them from the environment, in capitals.
Flags = dict[str, tuple[type, str]]
MODEL: Flags = {
    "model": (str, "A hub name or a folder."),
    "revision": (str, "The model's commit or tag."),
    "tokenizer_revision": (str, "The tokenizer's, if it differs."),
    "cache_dir": (str, "Where downloaded models are kept."),
    "local_files_only": (bool, "Never download."),
    "trust_remote_code": (bool, "Run code that comes with a model. Off unless asked for."),
    "device": (str, "auto, cpu, cuda, cuda:N or mps."),
    "dtype": (str, "auto, fp32, bf16 or fp16."),
}
FIT: Flags = {
    "gates": (int, "Gates in a controller, at most."),
    "layers": (str, "all, last, last:N, or indices such as 0,4,7."),
    "max_log_gate": (float, "The cap on a log-gate."),
    "steps": (int, "Steps of Adam."),
    "lr": (float, "Learning rate."),
    "l2": (float, "Weight of the mean squared log-gate."),
    "score_batches": (int, "Batches that choose the gates."),
    "train_batch_size": (int, "Rows a step."),
    "max_length": (int, "Longer rows lose the start of their prompt."),
    "memory_text_mode": (str, "descriptor, descriptor_prompts or descriptor_full."),
    "memory_train_snippets": (int, "Training rows kept in a memory's text."),
}
SEARCH: Flags = {
    "retrieval_method": (str, "lexical, embedding, hybrid or snippets."),
    "hybrid_alpha": (float, "The embedding's share of the hybrid score."),
    "top_k": (int, "Memories retrieved for a query."),
    "weighting": (str, "softmax, score or uniform."),
    "temperature": (float, "Of the softmax over retrieved memories."),
    "embedding_model": (str, "A sentence-transformers model."),
    "embedding_device": (str, "Where it runs."),
    "embedding_batch_size": (int, "Texts it reads at once."),
}
BENCHMARK: Flags = {
    "tasks": (str, "Benchmarks, generated tasks or files, with commas between."),
    "out": (str, "The output folder; runs/persistent_memory_public by default."),
    "train_per_task": (int, "Training rows; 0 is all."),
    "eval_per_task": (int, "Evaluation rows; 0 is all."),
    "seed": (int, "Decides which rows are drawn."),
    "choice_acc": (bool, "Score the wrong choices too."),
    "retrieval_compare_methods": (str, "Retrievers to set side by side."),
    "gpu_list": (str, "The first GPU listed is used. For several, see --scheduler."),
    "eval_batch_size": (int, "Has no effect: rows are packed by length."),
    "ntkmirror_tmp": (str, "Has no effect: no temporary folder is used."),
}
ABSTAIN: Flags = {"abstain": (bool, "Use no memory for a query unlike its training rows.")}
HOOK: Flags = {"hook_site": (str, "layer_output or layer_input.")}
ADDITIONS: Flags = {
    "controls": (str, "all, or some of composition, off_topic, pooled, two_shot, gates, answers."),
    "control_rows": (int, "Evaluation rows of each task that controls use; 0 is all."),
    "control_gates": (int, "Gates in the scored and random controllers."),
    "control_steps": (int, "Their steps; 0 is as --steps."),
    "control_tasks": (str, "Their tasks."),
    "disjoint": (bool, "Never draw an arithmetic problem twice."),
    "train_nll": (bool, "Score the training rows before and after each fit."),
}
AUTHORS = BENCHMARK | MODEL | FIT | SEARCH
LISTS = ("tasks", "retrieval_compare_methods", "controls", "control_tasks")
NO_EFFECT = ("eval_batch_size", "ntkmirror_tmp")

StoreFolder = Annotated[
    Path, typer.Option("--store", envvar="MEMFRONT_STORE", metavar="DIR", help="The store.")
]


def _with_flags(flags: Flags, environment: bool = False) -> Callable[[Any], Any]:
    """Give a command an option for each flag, which reaches its `**given` as None if unset."""

    def extend(command: Any) -> Any:
        *parameters, _ = inspect.signature(command).parameters.values()
        for name, (kind, text) in flags.items():
            variable = name.upper() if environment and name in AUTHORS else None
            hint = Annotated[kind | None, typer.Option(envvar=variable, help=text)]  # type: ignore[valid-type]
            keyword = inspect.Parameter.KEYWORD_ONLY
            parameters.append(inspect.Parameter(name, keyword, default=None, annotation=hint))
        command.__signature__ = inspect.Signature(parameters)
        command.__annotations__ = {p.name: p.annotation for p in parameters}
        return command

    return extend


def _changes(given: dict[str, Any]) -> dict[str, Any]:
    changes = {name: value for name, value in given.items() if value is not None}
    for name in set(LISTS) & set(changes):
        changes[name] = tuple(part.strip() for part in changes[name].split(",") if part.strip())
    return changes


def _say(message: str) -> None:
    print(message, file=sys.stderr)


@app.command()
@_with_flags(AUTHORS | ABSTAIN | HOOK | ADDITIONS, environment=True)
def run(
    context: typer.Context,
    profile: options.Profile = "quick",
    data_dir: options.DataDir = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
    **given: Any,
) -> None:
    """Fit a memory for each task, and write the paper's eleven outputs.

    A flag overrides the authors' variable of the same name, and both override the profile.
    """
    import shlex
    import tempfile

    from memfront.core import parallel
    from memfront.memory import benchmark, catalog, tables

    changes = _changes(given)
    sources = {name: context.get_parameter_source(name) for name in changes}
    picked = {n.upper(): given[n] for n, s in sources.items() if s and s.name == "ENVIRONMENT"}
    _say("From the environment: " + (" ".join(f"{k}={v}" for k, v in picked.items()) or "nothing"))
    out = Path(changes.pop("out", "runs/persistent_memory_public"))
    settings = _settings(profile, changes | ({"data_dir": str(data_dir)} if data_dir else {}))
    tasks = catalog.load(settings)
    for task in tasks:
        if task.note:
            _say(f"{task.name}: {task.note}")
    out.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out).close()  # an unwritable folder fails now, not after the run

    words = [f"--{n.replace('_', '-')}={given[n]}" for n in changes if type(given[n]) is not bool]
    words += [
        f"--{'' if v else 'no-'}{n.replace('_', '-')}"
        for n, v in changes.items()
        if type(v) is bool
    ]
    words += [f"--data-dir={data_dir.name}"] if data_dir else []
    command = shlex.join(["memfront", "memory", "run", f"--profile={profile}", *words])
    with parallel.cluster(scheduler):
        results = benchmark.run(settings, tasks, command)
    written = tables.write_tables(results, out)
    benchmark.save(results, tasks, out)
    if as_json:
        shown = {name: written[name].to_dict("records") for name in ("summary", "failure_modes")}
        options.print_json({"out": out, "environment": picked, **shown})
    else:
        _print_run(written, out)


def _settings(profile: str, given: dict[str, Any]) -> Any:
    from memfront.core import models
    from memfront.core.profiles import Profile
    from memfront.memory.settings import CONTROLS, Settings

    changes = {name: value for name, value in given.items() if name not in NO_EFFECT}
    for name in set(given) - set(changes):
        _say(f"{name.upper()} has no effect here")
    if changes.get("controls") == ("all",):
        changes["controls"] = CONTROLS
    gpu = changes.pop("gpu_list", "all").replace(" ", ",").split(",")[0]
    settings = Settings.for_profile(Profile.from_environment(profile), **changes)
    if gpu != "all" and models.resolve(settings.model).device == "cuda":
        return settings.change(device=f"cuda:{gpu}")
    return settings


def _print_run(written: dict[str, Any], out: Path) -> None:
    from memfront.memory.estimates import readable

    summary = written["summary"]
    columns = ["task_id", "condition", "nll", "nll_delta_vs_base", "choice_acc"]
    for frame in (readable(summary, 3)[columns], readable(written["failure_modes"])):
        print(frame.to_string(index=False, na_rep="", float_format="{:.3f}".format), end="\n\n")
    held_out = summary.loc[summary["condition"] == "base", "truncated_rows"].sum()
    fitted = (
        written["fits"].set_index("memory")["truncated_rows"][summary["task_id"].unique()].sum()
    )
    print(f"Truncated: {fitted} training and {held_out} evaluation rows. Wrote {out}")


def _described(memory: Any) -> dict[str, Any]:
    facts = {name: getattr(memory, name) for name in ("id", "version", "gates", "model")}
    return facts | {"descriptor": memory.document.descriptor, "note": memory.note}


@app.command()
@_with_flags(FIT | HOOK | MODEL)
def add(
    file: Annotated[
        Path,
        typer.Argument(help="Examples (JSON Lines, CSV), or a .safetensors or .pt controller."),
    ],
    id: Annotated[str | None, typer.Option(help="Its name; the file's by default.")] = None,
    descriptor: Annotated[str | None, typer.Option(help="One line on what it is for.")] = None,
    store: StoreFolder = Path("memories"),
    profile: options.Profile = "quick",
    as_json: options.Json = False,
    **given: Any,
) -> None:
    """Fit a memory on a file of examples, or import a controller."""
    from memfront.memory.store import Store

    memory = Store(store, profile, **_changes(given)).add(file, id, descriptor)
    if as_json:
        options.print_json(_described(memory))
    else:
        print(f"Stored {memory.id}, version {memory.version}: {memory.note or 'imported'}")


@app.command("list")
def list_memories(store: StoreFolder = Path("memories"), as_json: options.Json = False) -> None:
    """Show the memories in a store."""
    from memfront.memory.store import Store

    memories = [_described(memory) for memory in Store(store).memories().values()]
    if as_json:
        options.print_json(memories)
    elif memories:
        width = max(len(memory["id"]) for memory in memories)
        print(f"For {memories[0]['model']}:")
        for m in memories:
            print(f"{m['id']:{width}}  v{m['version']}  {m['gates']:,} gates  {m['descriptor']}")
    else:
        print(f"{store} holds no memories")


@app.command()
def remove(id: str, store: StoreFolder = Path("memories")) -> None:
    """Delete a memory, with its earlier versions."""
    from memfront.memory.store import Store

    Store(store).remove(id)
    print(f"Removed {id}")


@app.command()
@_with_flags(ABSTAIN | SEARCH | MODEL)
def ask(
    query: str,
    use: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Use this memory, with no search. Repeatable."),
    ] = None,
    rule: Annotated[str, typer.Option(help="How memories combine: sum, mean or ties.")] = "sum",
    max_new_tokens: Annotated[int, typer.Option(help="The longest reply.")] = 64,
    store: StoreFolder = Path("memories"),
    as_json: options.Json = False,
    **given: Any,
) -> None:
    """Retrieve the memories for a query, and generate under them."""
    from dataclasses import asdict

    from memfront.memory.store import Store

    answer = Store(store, **_changes(given)).ask(query, use or (), rule, max_new_tokens)  # type: ignore[arg-type]
    if as_json:
        options.print_json(asdict(answer))
    else:
        used = ", ".join(f"{hit.id} (weight {hit.weight:.2f})" for hit in answer.hits)
        _say(f"Memory: {used}" if used else "No memory fits, so this is the base model.")
        print(answer.text)
