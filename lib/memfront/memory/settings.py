"""Everything that decides a run. Field names are the authors' variables, in lower case."""

import math
import re
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from memfront.core import models
from memfront.core.errors import InputError, unknown
from memfront.core.models import ModelSpec
from memfront.core.profiles import Profile
from memfront.memory.controller import HOOK_SITES

METHODS = ("lexical", "embedding", "hybrid", "snippets")
TEXT_MODES = ("descriptor", "descriptor_prompts", "descriptor_full")
WEIGHTINGS = ("softmax", "score", "uniform")
CONTROLS = ("composition", "off_topic", "pooled", "two_shot", "gates", "answers")


def say(message: str) -> None:
    """Tell the user of a choice of theirs that has no effect here."""
    print(message, file=sys.stderr)


def _at_least(owner: object, least: float, *names: str, strictly: bool = False) -> None:
    for name in names:
        value = getattr(owner, name)
        if not math.isfinite(value) or value < least or (strictly and value == least):
            bound = "above" if strictly else "at least"
            raise InputError(f"{name} must be {bound} {least}, not {value}")


def _one_of(kind: str, valid: tuple[str, ...], *names: str) -> None:
    for name in names:
        if name not in valid:
            raise unknown(kind, name, valid)


@dataclass(frozen=True)
class Recipe:
    """How one controller is fitted. The defaults are the authors'."""

    gates: int = 21_000
    layers: str = "all"
    max_log_gate: float = 0.05
    steps: int = 240
    lr: float = 5e-3
    l2: float = 1e-5
    score_batches: int = 16
    train_batch_size: int = 8
    max_length: int = 1024
    hook_site: str = "layer_output"
    lr_decay: bool = False

    def __post_init__(self) -> None:
        _at_least(self, 1, "gates", "steps", "score_batches", "train_batch_size")
        _at_least(self, 0, "max_log_gate", "lr", strictly=True)
        _at_least(self, 0, "l2")
        _at_least(self, 2, "max_length")
        _one_of("hook site", HOOK_SITES, self.hook_site)
        if not re.fullmatch(r"all|last(:[1-9]\d*)?|-?\d+( *, *-?\d+)*", self.layers):
            raise unknown("layers", self.layers, ["all", "last", "last:N", "indices such as 0,4,7"])

    def rate(self, step: int) -> float:
        """The learning rate of a step, counted from 1. Decaying, it falls evenly towards 0."""
        return self.lr * (1 - (step - 1) / self.steps if self.lr_decay else 1)

    def layer_indices(self, n_layers: int) -> list[int]:
        if self.layers == "all":
            return list(range(n_layers))
        if self.layers.startswith("last"):
            return list(range(n_layers))[-int(self.layers[5:] or 1) :]
        chosen = [int(part) for part in self.layers.split(",")]
        if not all(-n_layers <= layer < n_layers for layer in chosen):
            raise InputError(f"layers {self.layers} are not all within the model's {n_layers}")
        return sorted({layer % n_layers for layer in chosen})


@dataclass(frozen=True)
class Retrieval:
    """How a query finds its memories. The defaults are the authors'."""

    retrieval_method: str | Callable[..., Any] = "hybrid"  # a name, or a function of `Scores`
    hybrid_alpha: float = 0.65
    top_k: int = 1
    weighting: str = "softmax"
    temperature: float = 0.25
    abstain: bool = False
    memory_text_mode: str = "descriptor_prompts"
    memory_train_snippets: int = 32
    embedding_model: str = "sentence-transformers/all-MiniLM-L6-v2"
    embedding_device: str = "cpu"
    embedding_batch_size: int = 64

    def __post_init__(self) -> None:
        if not callable(self.retrieval_method):
            _one_of("retrieval method", METHODS, self.retrieval_method)
        _one_of("weighting", WEIGHTINGS, self.weighting)
        _one_of("memory text mode", TEXT_MODES, self.memory_text_mode)
        _at_least(self, 1, "top_k", "embedding_batch_size")
        _at_least(self, 0, "memory_train_snippets")
        _at_least(self, 0, "temperature", strictly=True)
        if not 0 <= self.hybrid_alpha <= 1:
            raise InputError(f"hybrid_alpha must be from 0 to 1, not {self.hybrid_alpha}")

    @property
    def needs_embedder(self) -> bool:
        return self.retrieval_method != "lexical" or self.abstain


@dataclass(frozen=True)
class Settings:
    """A whole benchmark run. The defaults are the authors'; `for_profile` gives ours."""

    tasks: tuple[str, ...] = ("gsm8k", "mbpp", "hellaswag", "arc_easy", "boolq")
    train_per_task: int = 128
    eval_per_task: int = 64
    seed: int = 0
    data_dir: str | None = None
    disjoint: bool = False  # arithmetic never draws a prompt twice; the authors' does
    model: ModelSpec = ModelSpec("Qwen/Qwen2.5-0.5B-Instruct", dtype="bf16")
    recipe: Recipe = Recipe()
    retrieval: Retrieval = Retrieval()
    retrieval_compare_methods: tuple[str, ...] = ("lexical", "embedding", "hybrid")
    choice_acc: bool = True
    train_nll: bool = True  # score the training rows before and after the fit
    controls: tuple[str, ...] = ()
    control_rows: int = 0  # controls use this many evaluation rows of each task; 0 is all
    control_gates: int = 5000
    control_steps: int = 0  # steps of the scored and random fits; 0 is the recipe's
    control_tasks: tuple[str, ...] = ()  # tasks of those fits; all if the run has none of them

    def __post_init__(self) -> None:
        if not self.tasks:
            raise InputError("name at least one task")
        _one_of("retrieval method", METHODS, *self.retrieval_compare_methods)
        _one_of("control", CONTROLS, *self.controls)
        _at_least(self, 0, "control_rows", "control_steps", "seed")
        _at_least(self, 1, "control_gates")
        if self.model.dtype == "int8":
            raise InputError(
                "memories cannot use int8, since their gates are fitted by gradients through the "
                "model; choose auto, fp32, bf16 or fp16"
            )

    @classmethod
    def for_profile(cls, profile: Profile | str = "quick", **changes: Any) -> "Settings":
        """The settings of a profile, such as "quick", with `changes` such as `steps=64`.

        A `Profile` also brings the user's choice of model, device and data. `flat()` lists the
        names that `changes` may have.
        """
        if isinstance(profile, str):
            profile = Profile(profile)
        if profile.models[1:] and "model" not in changes:
            unused = ", ".join(profile.models[1:])
            say(f"Memories belong to one model: using {profile.models[0]}, and not {unused}.")
        if profile.base_url:
            say("A server cannot apply gates, so memories run their model on this machine.")
        chosen: dict[str, Any] = {
            "device": models.device_for(profile),
            "data_dir": profile.data_dir,
        }
        chosen |= {"model": profile.models[0]} if profile.models else {}
        chosen |= {"dtype": profile.dtype} if profile.dtype != "auto" else {}
        return cls().change(**PROFILES[profile.name] | chosen | _flattened(changes))

    def change(self, **changes: Any) -> "Settings":
        """A copy with some of the names in `flat()` changed. `model` may be a whole ModelSpec."""
        current = self.flat()
        for name in changes:
            if name not in current:
                raise unknown("setting", name, current)
        values = current | _flattened(changes)
        values |= {name: tuple(v) for name, v in values.items() if isinstance(v, list)}
        values["name"] = values.pop("model")
        for part, kind in (("model", ModelSpec), ("recipe", Recipe), ("retrieval", Retrieval)):
            values[part] = kind(**{f.name: values.pop(f.name) for f in fields(kind)})
        return Settings(**values)

    def flat(self) -> dict[str, Any]:
        """Every setting under one plain name."""
        values = dict(vars(self))
        for part in ("model", "recipe", "retrieval"):
            values |= vars(values.pop(part))
        return {"model": values.pop("name"), **values}

    def shareable(self) -> dict[str, Any]:
        """`flat()`, without the folders of the machine that ran them."""
        folder = self.data_dir and Path(self.data_dir).name
        return self.flat() | {"data_dir": folder, "cache_dir": None}

    @property
    def embedder(self) -> ModelSpec:
        name, device = self.retrieval.embedding_model, self.retrieval.embedding_device
        unpinned = replace(self.model, revision=None, tokenizer_revision=None)
        return replace(unpinned, name=name, device=device, dtype="fp32")


def _flattened(changes: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(changes.get("model"), ModelSpec):
        return changes
    spec = asdict(changes["model"])
    name = spec.pop("name")
    return spec | changes | {"model": name}


_SMALL: dict[str, Any] = {
    "model": models.SMOL_135M,
    "dtype": "auto",
    "train_batch_size": 2,
    "train_nll": False,
    "retrieval_compare_methods": METHODS,
}
_GENERATED = _SMALL | {"lr": 0.3, "control_tasks": ("words",)}
PROFILES: dict[str, dict[str, Any]] = {
    "smoke": _GENERATED
    | {"tasks": ("words", "code", "mc"), "train_per_task": 16, "eval_per_task": 4, "steps": 4}
    | {"score_batches": 1, "control_steps": 1, "control_rows": 2},
    "quick": _GENERATED
    | {"tasks": ("arithmetic", "words", "code", "yesno", "mc"), "steps": 16}
    | {"train_per_task": 32, "eval_per_task": 12}
    | {"score_batches": 2, "control_steps": 6, "control_rows": 8},
    "full": _SMALL
    | {"steps": 64, "lr": 0.05, "score_batches": 4}
    | {"control_rows": 16, "control_steps": 16, "control_tasks": ("mbpp", "arc_easy")},
    "paper": {},
}
# A store's memories must answer, and not only lower a loss. Within the paper's cap, and without a
# decay, a short fit of a labelling task tends to give every query the label of its last batches.
# These steps are the least that the first round of its fit takes, and no row is cut short.
ANSWERING: dict[str, Any] = {
    "max_log_gate": 0.2,
    "lr": 0.01,
    "lr_decay": True,
    "train_batch_size": 4,
}
_WHOLE_ROWS = {"max_length": sys.maxsize}
STORE_RECIPES = {
    "quick": ANSWERING | _WHOLE_ROWS | {"steps": 32},
    "full": ANSWERING | _WHOLE_ROWS | {"steps": 128},
}
CAUTION = 0.8  # of a new memory's floor; `benchmarks/memory_abstaining.py` chose it
