"""A transformers model as a back end, here or on a cluster."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from memfront.core import chats, models, parallel
from memfront.guard.backends.sampling import Backend, Job, Reply, Request, Sampling

UNIT_REQUESTS = 96
NO_SYSTEM_TURN = "its template refuses a system turn, so that text opens the first user turn"


class LocalModel:
    """A hub name or a folder. Replies come in cached units of work.

    With `stream`, and no cluster, each comes as it finishes instead, for a caller that stores it.
    """

    def __init__(
        self, name: str, device: str = "auto", dtype: str = "auto", stream: bool = False
    ) -> None:
        self.name, self.stream = name, stream
        self.notes: list[str] = []  # whatever had to be adapted to this model
        self.spec = models.resolve(models.ModelSpec(name, device=device, dtype=dtype))

    def __repr__(self) -> str:
        return f"LocalModel({self.name!r}, {self.spec.device!r}, {self.spec.dtype!r})"

    def identity(self) -> dict[str, Any]:
        return {"revision": self.spec.revision, "dtype": self.spec.dtype}

    def generate(
        self, requests: Sequence[Request], sampling: Sampling
    ) -> Iterator[tuple[Request, Reply]]:
        jobs = [(request, sampling) for request in sorted(requests)]  # alike prompts together
        return ((request, reply) for (request, _), reply in self.work(jobs))

    def work(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, Reply]]:
        """As `generate`, for requests with settings of their own, which may share a step."""
        if jobs and self.stream and not parallel.scheduler():
            if chats.refuses_system(models.load_tokenizer(self.spec)) and not self.notes:
                self.notes.append(NO_SYSTEM_TURN)
                logging.getLogger(__name__).warning("%s: %s", self.name, NO_SYSTEM_TURN)
            yield from _stream(self.spec, jobs)
            return
        starts = range(0, len(jobs), UNIT_REQUESTS)
        units = [(self.spec, list(jobs[start : start + UNIT_REQUESTS])) for start in starts]
        for _, replies in parallel.imap(_generate_unit, units, label="generating"):
            yield from replies


def go_back(backend: Backend, revision: str | None) -> None:
    """Return a hub model to the commit that made earlier replies. A folder is what it holds now."""
    if isinstance(backend, LocalModel) and revision:
        earlier = replace(backend.spec, revision=revision, tokenizer_revision=None)
        backend.spec = models.resolve(earlier)


def _stream(spec: models.ModelSpec, jobs: Sequence[Job]) -> Iterator[tuple[Job, Reply]]:
    # These import torch, which a cached run does without.
    from memfront.guard.backends import decoding, int8

    return decoding.generate(*models.load(spec, int8.quantised), jobs)


def _generate_unit(unit: tuple[models.ModelSpec, list[Job]]) -> list[tuple[Job, Reply]]:
    return list(_stream(*unit))
