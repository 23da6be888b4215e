"""Rows of the real benchmarks, from a folder of JSON Lines or from the Hugging Face hub."""

from pathlib import Path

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
    try:
        from datasets import load_dataset
    except ImportError:
        raise RunError(f"{name} needs --data-dir, or the hub: pip install '.[hub]'") from None
    try:
        records = load_dataset(hub_id, configuration, split=split)
    except Exception as error:
        raise RunError(f"cannot fetch {hub_id} ({first_line(error)}); try --data-dir") from error
    return [Row(record, f"{hub_id}:{split}", line) for line, record in enumerate(records, 1)]
