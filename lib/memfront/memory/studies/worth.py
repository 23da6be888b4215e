"""What is a memory worth? It is set beside LoRA and examples in the prompt, each tuned alike."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace

import pandas as pd

from memfront.core import models, parallel
from memfront.core.models import ModelSpec
from memfront.core.profiles import Profile
from memfront.memory.controller import Controller
from memfront.memory.model import chat, fitting
from memfront.memory.settings import ANSWERING, Settings
from memfront.memory.studies import lora
from memfront.memory.tasks import marking, skills
from memfront.memory.tasks.examples import Example, fingerprint, varied

# Three values of one setting each: the learning rate, or the number of examples in the prompt.
CANDIDATES: dict[str, tuple[float, ...]] = {
    "memory": (0.05, 0.15, 0.5),
    "lora": (0.001, 0.003, 0.01),
    "few_shot": (2, 4, 8),
}
SPARE_TOKENS = 2  # a longer reply cannot be exact


@dataclass(frozen=True)
class Worth:
    """The fitted methods read the same rows, once each, in the same batches, at a decaying rate.

    Each seed has training and test rows of its own. The tuning rows belong to none of them.
    """

    settings: Settings
    tasks: tuple[str, ...] = tuple(skills.SKILLS)
    seeds: int = 3
    tuning_rows: int = 24
    candidates: dict[str, tuple[float, ...]] = field(default_factory=CANDIDATES.copy)
    rank_and_alpha: tuple[int, int] = (lora.RANK, lora.ALPHA)

    @classmethod
    def of(cls, profile: Profile) -> "Worth":
        if profile.real_data:
            sizes = {"steps": 24, "train_batch_size": 4, "train_per_task": 96, "eval_per_task": 48}
            return cls(Settings.for_profile(profile, data_dir=None, **ANSWERING, **sizes))
        sizes = {"steps": 2, "train_batch_size": 2, "train_per_task": 4, "eval_per_task": 2}
        fewer = {method: values[:2] for method, values in CANDIDATES.items()}
        return cls(Settings.for_profile(profile, **ANSWERING, **sizes), ("desks",), 2, 2, fewer)

    @property
    def parts(self) -> list[str]:
        return [f"{skill} {seed}" for seed in range(self.seeds) for skill in self.tasks]

    def rows(self, skill: str, seed: int) -> tuple[list[Example], list[Example], list[Example]]:
        """Training, tuning and test rows. No question is in two of them, under any seeds."""
        train, each = self.settings.train_per_task, self.settings.eval_per_task
        drawn = skills.draw(skill, self.tuning_rows + (seed + 1) * (train + each))
        return drawn[-train - each : -each], drawn[: self.tuning_rows], drawn[-each:]

    def measure(self, part: str) -> pd.DataFrame:
        """A line for each method and test row. Seed 0, which is tuned on, adds the tuning's."""
        lora.version()  # fail before the first fit
        skill, seed = part.split()[0], int(part.split()[1])
        (first, tuning, _), (train, _, test) = self.rows(skill, 0), self.rows(skill, seed)
        tried = pd.concat(
            self._attempt(method, value, 0, first, tuning)
            for method, values in self.candidates.items()
            for value in values
        )
        chosen = {"base": 0.0} | best(tried)
        frames = [tried.assign(split="tuning")] if seed == 0 else []
        frames += [
            self._attempt(method, value, seed, train, test).assign(split="test")
            for method, value in chosen.items()
        ]
        return pd.concat(frames, ignore_index=True).assign(task=skill, seed=seed)

    def _attempt(
        self, method: str, value: float, seed: int, train: list[Example], rows: list[Example]
    ) -> pd.DataFrame:
        model = models.resolve(self.settings.model)
        tokenizer = models.load_tokenizer(model)
        end = chat.end_token(tokenizer, chat=True)
        shots, size, seconds = [], 0, 0.0
        learnt: Controller | lora.Adapter | None = None
        if method == "few_shot":
            shots = varied([(row.asked, row.completion.strip()) for row in train], int(value))
            size = sum(len(text.encode()) for shot in shots for text in shot)
        elif method != "base":
            taught = tuple(chat.taught(tokenizer, row, True, end) for row in train)
            job = fitting.Job(method, model, replace(self.settings.recipe, lr=value), taught)
            learnt, size, seconds = _fitted(job, seed)
        framed = [replace(row, turns=chat.with_shots(row.turns, shots)) for row in rows]
        asked = tuple(chat.taught(tokenizer, row, True, end) for row in framed)
        (found,) = parallel.map(_answer, [_Unit(model, learnt, asked, end)], label=method)
        marks = map(marking.is_exact, found["reply"], (row.completion for row in rows))
        return found.assign(
            method=method,
            setting=float(value),
            row=[fingerprint(row.asked) for row in rows],
            exact=list(map(int, marks)),
            stored_bytes=size,
            train_seconds=round(seconds, 1),
        )


def best(tried: pd.DataFrame) -> dict[str, float]:
    """Each method's setting with the most exact replies. The lower loss breaks a tie."""
    totals = tried.groupby(["method", "setting"], as_index=False)[["exact", "loss"]].sum()
    ranked = totals.sort_values(["exact", "loss"], ascending=[False, True])
    chosen = ranked.groupby("method")["setting"].first()
    return {method: float(chosen[method]) for method in tried["method"].unique()}


def _fitted(job: fitting.Job, seed: int) -> tuple[Controller | lora.Adapter, int, float]:
    """What was learnt, the bytes of its arrays as stored, and the processor's seconds."""
    if job.name == "lora":
        (adapter,) = parallel.map(lora.fit, [(job, seed, lora.version())], label="fitting LoRA")
        return adapter, sum(w.nbytes for w in adapter.weights.values()), adapter.seconds
    (fit,) = fitting.fit_all([job])
    return fit.controller, 8 * len(fit.controller.raw), fit.seconds  # an int32 and a float32


@dataclass(frozen=True)
class _Unit:
    model: ModelSpec
    learnt: Controller | lora.Adapter | None
    rows: Sequence[Example]
    end: str


def _answer(unit: _Unit) -> pd.DataFrame:
    from memfront.memory.model import gated

    model, learnt = gated.load(unit.model), unit.learnt
    rows = [model.encode(row.prompt, row.completion, model.context) for row in unit.rows]
    room = max(row.scored for row in rows) + SPARE_TOKENS
    controller = learnt if isinstance(learnt, Controller) else None
    with lora.adapted(model.model, learnt) if isinstance(learnt, lora.Adapter) else nullcontext():
        replies = model.generate([row.prompt for row in unit.rows], controller, room, unit.end)
        losses, _ = model.losses(rows, controller)
    lengths = [row.start for row in rows]
    return pd.DataFrame({"reply": replies, "loss": losses.round(6), "prompt_tokens": lengths})
