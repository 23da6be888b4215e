"""Rows of the real benchmarks, from a folder of JSON Lines or from the Hugging Face hub."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from memfront.core.errors import InputError, RunError, first_line, unknown
from memfront.core.files import PathLike
from memfront.core.readers import Row, read_rows

# name: (hub id, configuration, splits that have answers)
HUB = {
    "arc_challenge": ("allenai/ai2_arc", "ARC-Challenge", ("train", "validation", "test")),
    "arc_easy": ("allenai/ai2_arc", "ARC-Easy", ("train", "validation", "test")),
    "boolq": ("google/boolq", None, ("train", "validation")),
    "gsm8k": ("openai/gsm8k", "main", ("train", "test")),
    "gsm_hard": ("reasoning-machines/gsm-hard", None, ("train",)),
    "hellaswag": ("Rowan/hellaswag", None, ("train", "validation")),
    "hotpot_qa": ("hotpotqa/hotpot_qa", "distractor", ("train", "validation")),
    "humaneval": ("openai/openai_humaneval", None, ("test",)),
    "mbpp": ("google-research-datasets/mbpp", "full", ("train", "validation", "test")),
    "trivia_qa": ("mandarjoshi/trivia_qa", "rc.nocontext", ("train", "validation")),
    "zebralogic": ("WildEval/ZebraLogic", "grid_mode", ("test",)),
}


def splits(name: str, data_dir: PathLike | None = None) -> list[str]:
    """The splits on offer."""
    if name not in HUB:
        raise unknown("benchmark", name, HUB)
    if data_dir is None:
        return list(HUB[name][2])
    found = sorted(path.stem for path in (Path(data_dir) / name).glob("*.jsonl"))
    if not found:
        raise InputError(f"holds no {name}/<split>.jsonl", data_dir)
    return found


def load(name: str, split: str, data_dir: PathLike | None = None) -> list[Row]:
    """One split, in the hub's field layout."""
    if split not in (available := splits(name, data_dir)):
        raise unknown(f"split of {name}", split, available)
    if data_dir is not None:
        return read_rows(Path(data_dir) / name / f"{split}.jsonl", ())
    hub_id, configuration, _ = HUB[name]
    with _hub(name) as library:
        # `split=` alone would download the other splits too, and then check their sizes.
        only = {"data_files": {split: _files(library, name, split)}, "split": split}
        records = library.load_dataset(hub_id, configuration, verification_mode="no_checks", **only)
    return [Row(record, f"{hub_id}:{split}", line) for line, record in enumerate(records, 1)]


def download_bytes(name: str, split: str) -> int:
    """How much `load` fetches from the hub for one split. Nothing is downloaded to find out."""
    with _hub(name) as library:
        from fsspec.core import url_to_fs

        located = map(url_to_fs, _files(library, name, split))
        return sum(system.size(path) for system, path in located)


def _files(library: Any, name: str, split: str) -> list[str]:
    """The addresses of a split's files, all at the commit that the hub has now."""
    hub_id, configuration, _ = HUB[name]
    return list(library.load_dataset_builder(hub_id, configuration).config.data_files[split])


@contextmanager
def _hub(name: str) -> Iterator[Any]:
    try:
        import datasets
    except ImportError:
        raise RunError(f"{name} needs --data-dir, or the hub: pip install '.[hub]'") from None
    try:
        yield datasets
    except Exception as error:
        cause = f"cannot fetch {HUB[name][0]} ({first_line(error)})"
        raise RunError(f"{cause}; try --data-dir") from error
