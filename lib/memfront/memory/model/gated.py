"""A frozen Hugging Face causal model with gates on its residual stream: the torch side."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from memfront.core import models
from memfront.core.errors import InputError, RunError
from memfront.core.models import ModelSpec
from memfront.memory import gates
from memfront.memory.controller import Controller, Identity
from memfront.memory.model import packing
from memfront.memory.model.packing import Pack, Tokens

Floats = NDArray[np.float64]

# Nodes a pack. Attention is quadratic in a pack's size, and a CPU gains nothing past a few hundred.
CPU_PACK, ACCELERATOR_PACK = 448, 1024
UNLIMITED = 1 << 30


class Reply(NamedTuple):
    text: str
    cut_off: bool  # by the limit on new tokens


class GatedModel:
    def __init__(self, spec: ModelSpec) -> None:
        spec = models.resolve(spec)
        self.model, self.tokenizer = models.load(spec)
        self.device, config = self.model.device, self.model.config.get_text_config()
        self.blocks = gates.blocks(self.model)
        # A folder is known by its content hash, wherever it lies.
        name = Path(spec.name).resolve().name if Path(spec.name).is_dir() else spec.name
        revision, tokenizer_revision = spec.revision or "", spec.tokenizer_revision or ""
        self.identity = Identity(
            name, revision, name, tokenizer_revision, len(self.blocks), config.hidden_size
        )
        self.context = getattr(config, "max_position_embeddings", None) or UNLIMITED
        windows = ("sliding_window", "window_size", "attention_chunk_size")
        self.window = min(getattr(config, name, None) or UNLIMITED for name in windows)
        self.packable = self._obeys_the_mask()
        marked = self.tokenizer.encode("a")
        self.start = marked[: marked.index(self.ids("a")[0])]  # what it puts before any text

    def ids(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def encode(
        self, prompt: str, completion: str, max_length: int, start_token: bool = True
    ) -> Tokens:
        """Encode the two apart, so no token spans the join, and drop from the left to fit."""
        before, after = self.ids(prompt), self.ids(completion)
        max_length, row = min(max_length, self.context), f"the row that starts {prompt[:40]!r}"
        if not before or not after:
            raise InputError(f"the {'completion' if before else 'prompt'} has no tokens, in {row}")
        if len(after) >= max_length:
            raise InputError(
                f"a completion of {len(after)} tokens leaves no room for its prompt at maximum "
                f"length {max_length}, in {row}; raise --max-length"
            )
        kept, truncated = self._opened(before, max_length - len(after), start_token)
        return Tokens((*kept, *after), len(kept), truncated)

    def _opened(self, ids: list[int], room: int, start_token: bool) -> tuple[list[int], bool]:
        """The end of a prompt, after exactly one start token, and whether any of it was lost."""
        start = self.start if start_token and room > len(self.start) else []
        text = ids[len(start) :] if ids[: len(start)] == start else ids
        return start + text[len(start) - room :], len(start + text) > room

    def losses(
        self, sequences: Sequence[Tokens], controller: Controller | None = None
    ) -> tuple[Floats, NDArray[np.int64]]:
        """For each sequence, the summed loss in nats and how many scored tokens were the argmax."""
        loss, hits = np.zeros(len(sequences)), np.zeros(len(sequences), np.int64)
        with torch.inference_mode(), self.gated(controller):
            for pack in self._packs(sequences):
                logits = self._logits(pack)
                np.add.at(loss, pack.owner, self._token_losses(pack, logits).cpu().numpy())
                best = logits.argmax(-1).cpu().numpy()
                np.add.at(hits, pack.owner, best[pack.head] == pack.target)
        return loss, hits

    def gradient(self, sequences: Sequence[Tokens], s: Floats, site: str) -> tuple[float, Floats]:
        """The token-mean loss under log-gates s, (layers, hidden), and its gradient in s."""
        leaf = torch.tensor(s, dtype=torch.float32, device=self.device, requires_grad=True)
        with gates.edited(self.model, site, lambda layer, h: gates.gate(h, leaf[layer].exp())):
            loss = self.backward(sequences, share=True)
        return loss, leaf.grad.cpu().numpy()

    def saliency(self, sequences: Sequence[Tokens], site: str) -> Floats:
        """The sum over rows and positions of |h x dloss/dh|, (layers, hidden)."""
        score = torch.zeros(len(self.blocks), self.identity.hidden_size, device=self.device)

        def watch(layer: int, h: torch.Tensor) -> torch.Tensor:
            value = h.detach()

            def add(gradient: torch.Tensor) -> None:
                score[layer] += (value.float() * gradient.float()).abs().flatten(0, -2).sum(0)

            h = h if h.requires_grad else h.detach().requires_grad_()
            h.register_hook(add)
            return h

        with gates.edited(self.model, site, watch):
            # A shared node would add its rows' gradients before the absolute value is taken.
            self.backward(sequences, share=False)
        return score.cpu().numpy()

    def generate(
        self,
        prompts: Sequence[str],
        controller: Controller | None,
        max_new_tokens: int,
        end: str = "",
        start_token: bool = True,
        lines: int = 0,
    ) -> list[Reply]:
        """Greedy continuations, which stop at the model's end tokens, at `end`, or after `lines`.

        Under a controller a prompt begins as in its fit, whatever `start_token` says.
        """
        start_token = controller.start_token if controller else start_token
        room = self.context - max_new_tokens
        if room < 1:
            raise InputError(f"the model reads {self.context} tokens; ask for fewer new ones")
        rows = [self._opened(self.ids(prompt), room, start_token)[0] for prompt in prompts]
        order = sorted(range(len(rows)), key=lambda i: len(rows[i]))
        size = max(8, max_new_tokens // 2)  # short replies do not repay a wide batch's padding
        pad = self.tokenizer.eos_token_id or 0
        stops = self._stops(end)
        replies = {}

        def has_its_lines(text: str) -> bool:
            return 0 < lines <= text.lstrip().count("\n")

        def finished(written: torch.Tensor, scores: Any, **_: Any) -> torch.Tensor:
            texts = self.tokenizer.batch_decode(written[:, width:], skip_special_tokens=True)
            return self._tensor([has_its_lines(text) for text in texts])

        for batch in (order[i : i + size] for i in range(0, len(order), size)):
            width = len(rows[batch[-1]])
            ids = [[pad] * (width - len(rows[i])) + rows[i] for i in batch]
            mask = [[0] * (width - len(rows[i])) + [1] * len(rows[i]) for i in batch]
            with torch.inference_mode(), self.gated(controller):
                written = self.model.generate(
                    self._tensor(ids),
                    attention_mask=self._tensor(mask),
                    max_new_tokens=max_new_tokens,
                    do_sample=False,
                    repetition_penalty=1.0,
                    pad_token_id=pad,
                    eos_token_id=stops or None,
                    stopping_criteria=[finished] if lines else None,
                )
            for i, new in zip(batch, written[:, width:], strict=True):
                kept = list(takewhile(lambda token: token not in stops, new.tolist()))
                text = self.tokenizer.decode(kept, skip_special_tokens=True)
                replies[i] = Reply(text, len(kept) == max_new_tokens and not has_its_lines(text))
        return [replies[i] for i in range(len(rows))]

    def room_after(self, prompt: str) -> int:
        """How many new tokens can follow the whole of a prompt."""
        room = self.context - len(self.start) - len(self.ids(prompt))
        if room < 1:
            raise InputError(f"a prompt is longer than the model's {self.context} tokens")
        return room

    def gated(self, controller: Controller | None) -> AbstractContextManager[Any]:
        """`gates.attach`, for a model whose tokenizer is known too."""
        if controller is not None:
            controller.identity.require(self.identity)
        return gates.attach(self.model, controller)

    def _stops(self, end: str) -> list[int]:
        own = self.model.generation_config.eos_token_id
        stops = [] if own is None else [own] if isinstance(own, int) else list(own)
        return [*stops, self.tokenizer.convert_tokens_to_ids(end)] if end else stops

    def backward(self, sequences: Sequence[Tokens], share: bool) -> float:
        """Backpropagate the token-mean loss into whatever asks for a gradient, and return it."""
        total, tokens = 0.0, sum(sequence.scored for sequence in sequences)
        for pack in self._packs(sequences, share):
            loss = self._token_losses(pack, self._logits(pack)).sum() / tokens
            loss.backward()
            total += loss.item()
        return total

    def _packs(self, sequences: Sequence[Tokens], share: bool = True) -> Iterator[Pack]:
        # A mask of ours replaces the model's own, sliding window and all.
        if not self.packable or any(len(s.ids) > self.window for s in sequences):
            return packing.packs(sequences, 0, share=False)
        budget = CPU_PACK if self.device.type == "cpu" else ACCELERATOR_PACK
        return packing.packs(sequences, budget, share)

    def _logits(self, pack: Pack) -> torch.Tensor:
        """(heads, vocabulary), in float32."""
        heads, tree = self._tensor(pack.heads), {}
        if pack.depth[-1] + 1 < len(pack.ids):  # a single chain needs only the model's own mask
            mask = torch.zeros(pack.visible.shape, dtype=self.model.dtype, device=self.device)
            mask.masked_fill_(self._tensor(~pack.visible), torch.finfo(mask.dtype).min)
            positions = self._tensor(pack.depth)
            tree = {"attention_mask": mask[None, None], "position_ids": positions[None]}
        ids = self._tensor(pack.ids)[None]
        logits = self.model(ids, use_cache=False, logits_to_keep=heads, **tree).logits[0]
        return (logits if len(logits) == len(heads) else logits[heads]).float()

    def _token_losses(self, pack: Pack, logits: torch.Tensor) -> torch.Tensor:
        return -logits.log_softmax(-1)[self._tensor(pack.head), self._tensor(pack.target)]

    def _obeys_the_mask(self) -> bool:
        """Whether a packed row gives its own logits. Recurrent, hybrid and ALiBi models do not."""
        row = Tokens((1, 17, 18, 19), 1)
        others = Tokens((1, 2, 3, 4, 5, 6), 5), Tokens((1, 7, 8, 9, 10, 11), 5)
        with torch.inference_mode():
            expected = self._logits(*packing.packs([row], 64))
            if not expected.isfinite().all():
                raise RunError(f"{self.identity} gives NaN with no controller; try --dtype fp32")
            try:
                first, second = (self._logits(*packing.packs([o, row], 64))[-2:] for o in others)
            except (RuntimeError, TypeError, ValueError, IndexError):
                return False
        # Rounding in half precision is as large as a leak. It does not depend on the masked
        # neighbour, though, so changing that neighbour must change next to nothing.
        size, rounding = expected.abs().max(), max(1e-4, 8 * torch.finfo(self.model.dtype).eps)
        sealed = (first - second).abs().max() <= 1e-5 * size
        return bool(sealed and (first - expected[-2:]).abs().max() <= rounding * size)

    def _tensor(self, values: Any) -> torch.Tensor:
        return torch.as_tensor(values, device=self.device)


@functools.lru_cache(maxsize=1)
def load(spec: ModelSpec) -> GatedModel:
    return GatedModel(spec)
