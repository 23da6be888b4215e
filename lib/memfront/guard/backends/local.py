"""A transformers model as a back end, here or on a cluster."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

from memfront.core import chats, models, parallel
from memfront.guard.backends.sampling import Job, Reply, Request, Sampling

UNIT_REQUESTS = 96
NO_SYSTEM_TURN = "its template refuses a system turn, so that text opens the first user turn"


class LocalModel:
    """A transformers model that runs on this machine, or on a cluster's workers.

    Args:
        name: A name on the Hugging Face hub, or a folder.
        device: "auto", "cpu", "cuda", "cuda:N" or "mps".
        dtype: "auto", "fp32", "bf16", "fp16" or, on an x86-64 processor, "int8".
        stream: Give each reply as it finishes, and cache none, for a caller that stores them.
            Otherwise replies come in cached units of work.
        revision: A commit of a hub model. By default it is the downloaded one, or the newest.
    """

    def __init__(
        self,
        name: str,
        device: str = "auto",
        dtype: str = "auto",
        stream: bool = False,
        revision: str | None = None,
    ) -> None:
        self.name, self.stream = name, stream
        self.notes: list[str] = []  # whatever had to be adapted to this model
        self.spec = models.resolve(models.ModelSpec(name, revision, device, dtype))

    def __repr__(self) -> str:
        return f"LocalModel({self.name!r}, {self.spec.device!r}, {self.spec.dtype!r})"

    def identity(self) -> dict[str, Any]:
        return {"revision": self.spec.revision, "dtype": self.spec.dtype}

    def generate(
        self, requests: Sequence[Request], sampling: Sampling
    ) -> Iterator[tuple[Request, Reply]]:
        jobs = [(request, sampling) for request in sorted(requests)]  # alike prompts together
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


def _stream(spec: models.ModelSpec, jobs: Sequence[Job]) -> Iterator[tuple[Request, Reply]]:
    # These import torch, which a cached run does without.
    from memfront.guard.backends import decoding, int8

    for (request, _), reply in decoding.generate(*models.load(spec, int8.quantised), jobs):
        yield request, reply


def _generate_unit(unit: tuple[models.ModelSpec, list[Job]]) -> list[tuple[Request, Reply]]:
    return list(_stream(*unit))
