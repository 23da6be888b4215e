"""The plan of a run: all that decides which replies are wanted, and how they are marked."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from memfront.core import files, recordings
from memfront.core.errors import InputError
from memfront.guard.backends.sampling import Sampling
from memfront.guard.problem import FIELDS, Problem
from memfront.guard.studies import store
from memfront.guard.studies.defaults import THINKING_TOKENS
from memfront.guard.studies.store import Identity, Replay, StoredModel
from memfront.guard.studies.study import Sample, gather, requests_for

FILE = "plan.json"


@dataclass(frozen=True)
class Settings:
    """The flags of `guard run` that a folder remembers. None leaves the choice to us."""

    models: tuple = ()
    base_url: str | None = None
    strategies: str = "all"
    baseline: str | None = None
    prompts: str = "memfront"
    system: str | None = None
    examples: bool | None = None
    rule: str = "strict"
    judge_model: str | None = None
    judge_url: str | None = None
    judge_max_tokens: int = THINKING_TOKENS
    samples: int = 1
    verifier: str | None = None
    temperature: float = 0.6
    max_tokens: int | None = None
    thinking: bool = False
    seed: int = 0
    profile: str = "quick"
    device: str = "auto"
    dtype: str = "auto"

    def __post_init__(self) -> None:
        object.__setattr__(self, "models", tuple(dict.fromkeys(self.models)))
        for each in fields(self):
            if not isinstance(getattr(self, each.name), each.type):  # type: ignore[arg-type]
                raise InputError(f"{each.name} cannot be {getattr(self, each.name)!r}")

    @property
    def judged(self) -> bool:
        return self.rule.partition(":")[0] == "judge"

    def updated(self, given: Mapping[str, Any]) -> "Settings":
        """With the flags that a command gives, in place of these."""
        new = replace(self, **given)
        stale = set() if new.judged else {"judge_model", "judge_url"}
        if new.models != self.models:
            stale.add("base_url")
        if new.judge_model != self.judge_model:
            stale.add("judge_url")
        if new.samples == 1:
            stale.add("verifier")
        new = replace(new, **dict.fromkeys(stale - set(given)))  # type: ignore[arg-type]
        if not new.judged and (new.judge_model or new.judge_url):
            raise InputError("--judge-model needs --rule judge, or --rule judge:FILE")
        return new

    def anchored(self) -> "Settings":
        """With the files that they name made absolute, so that they mean the same from anywhere."""

        def anchor(name: str) -> str:
            start = "judge:" if name.startswith("judge:") else ""
            path = Path(name.removeprefix(start).strip())
            return f"{start}{path.absolute()}" if start or path.suffix else name

        strategies = ",".join(map(anchor, self.strategies.split(",")))
        verifier = self.verifier and anchor(self.verifier)
        return replace(self, strategies=strategies, rule=anchor(self.rule), verifier=verifier)


@dataclass(frozen=True)
class Plan:
    """A folder's results are computed from its last plan and its store, and from nothing else."""

    settings: Settings = Settings()
    sampling: Sampling = Sampling()
    command: str = ""
    models: dict[str, Identity] = field(default_factory=dict)
    judge: Identity | None = None
    rubric: str | None = None  # its text
    templates: dict[str, str] = field(default_factory=dict)  # their texts, by name
    notes: list[str] = field(default_factory=list)  # what an earlier release adapted to its models
    places: list[Sample] = field(default_factory=list)

    def samples(self, folder: Path) -> tuple[list[Sample], dict[str, list[str]]]:
        """What the store has for each place, and what was adapted to each model. None is asked."""
        requests = requests_for(self.places, self.settings.samples, self.sampling)
        samples, adapted = [], {}
        for name, identity in self.models.items():
            stored = StoredModel(Replay(name, identity), folder / store.SAMPLES)
            samples += gather(requests, stored, self.sampling)
            adapted[name] = stored.notes
        return samples, adapted

    def write(self, folder: Path) -> None:
        problems: dict[tuple[str, str], dict[str, Any]] = {}
        for place in self.places:
            about = {"task": place.task, "content": place.content, "opening": place.opening}
            problem = {name: getattr(place.problem, name) for name in (*FIELDS, "columns")}
            row = problems.setdefault(place.subject, about | {"problem": problem, "chats": {}})
            row["chats"][place.strategy] = place.chat
        plan = vars(self) | {"settings": asdict(self.settings.anchored())}
        plan |= {"sampling": asdict(self.sampling), "places": list(problems.values())}
        text = json.dumps({"format_version": recordings.FORMAT_VERSION} | plan, default=str)
        files.write_text(folder / FILE, text + "\n")

    @classmethod
    def read(cls, folder: Path) -> "Plan":
        try:
            plan = recordings.read_manifest(folder / FILE)
            del plan["format_version"]
            places = []
            for row in plan["places"]:
                problem, chats = Problem(**row.pop("problem")), row.pop("chats")
                for strategy, turns in chats.items():
                    chat = tuple((role, text) for role, text in turns)
                    places.append(Sample("", problem=problem, strategy=strategy, chat=chat, **row))
            return cls(
                Settings(**plan["settings"]),
                Sampling(**plan["sampling"]),
                plan["command"],
                {name: dict(identity) for name, identity in plan["models"].items()},
                plan["judge"] and dict(plan["judge"]),
                plan["rubric"],
                dict(plan["templates"]),
                list(plan["notes"]),
                places,
            )
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
            cure = "delete it and give `guard run` all its flags again, which repeats no call"
            cause = getattr(error, "cause", repr(error))
            raise InputError(
                f"cannot read this plan ({cause:.80}); {cure}", folder / FILE
            ) from None
