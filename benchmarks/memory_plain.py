"""Paper 3 as a plain loop: padded batches, full logits, torch's AdamW, one pass a condition.

It follows the authors' procedure and shares no numerical code with the library. The tests hold
the two equal, and memory_speed.py times them.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from memfront.memory.settings import Recipe
from memfront.memory.tasks.examples import Example

Pairs = Sequence[tuple[str, str]]
IGNORED = -100


def batches(rows: Sequence[Any], size: int) -> list[Sequence[Any]]:
    return [rows[i : i + size] for i in range(0, len(rows), size)]


def pairs_of(examples: Sequence[Example]) -> Pairs:
    return [(example.prompt, example.completion) for example in examples]


class Plain:
    def __init__(self, model: Any, tokenizer: Any, hook_site: str = "layer_output") -> None:
        self.model, self.tokenizer, self.hook_site = model, tokenizer, hook_site
        body = model.base_model
        self.blocks = body.layers if hasattr(body, "layers") else body.h
        self.shape = len(self.blocks), model.config.hidden_size

    @contextmanager
    def gates(self, s: Tensor | None) -> Iterator[list[Tensor]]:
        """Apply log-gates s, (layers, hidden), and collect the gated states."""
        states: list[Tensor] = []

        def gate(layer: int, h: Any) -> Any:
            if isinstance(h, tuple):
                return (gate(layer, h[0]), *h[1:])
            states.append(h if s is None else h * s[layer].exp())
            return states[-1]

        hooks = [
            block.register_forward_pre_hook(lambda _, args, i=i: gate(i, args))
            if self.hook_site == "layer_input"
            else block.register_forward_hook(lambda _, args, out, i=i: gate(i, out))
            for i, block in enumerate(self.blocks)
        ]
        yield states
        for hook in hooks:
            hook.remove()

    def row_losses(self, pairs: Pairs) -> tuple[Tensor, Tensor, Tensor]:
        """Each row's summed loss, its scored tokens, and how many of them were the argmax."""
        rows = [[self.tokenizer.encode(t, add_special_tokens=False) for t in p] for p in pairs]
        ids = torch.zeros(len(rows), max(len(a + b) for a, b in rows), dtype=torch.long)
        mask, labels = torch.zeros_like(ids), torch.full_like(ids, IGNORED)
        for i, (prompt, completion) in enumerate(rows):
            end = len(prompt + completion)
            ids[i, :end], mask[i, :end] = torch.tensor(prompt + completion), 1
            labels[i, len(prompt) : end] = torch.tensor(completion)
        logits = self.model(ids, attention_mask=mask, use_cache=False).logits
        labels = F.pad(labels[:, 1:], (0, 1), value=IGNORED)
        losses = F.cross_entropy(logits.flatten(0, 1), labels.flatten(), reduction="none")
        hits = logits.argmax(-1) == labels
        return losses.view_as(labels).sum(1), (labels != IGNORED).sum(1), hits.sum(1)

    def mean_loss(self, pairs: Pairs) -> Tensor:
        losses, tokens, _ = self.row_losses(pairs)
        return losses.sum() / tokens.sum()

    def scores(self, examples: Sequence[Example], recipe: Recipe) -> Tensor:
        score = torch.zeros(self.shape)
        for batch in batches(pairs_of(examples), recipe.train_batch_size)[: recipe.score_batches]:
            with self.gates(torch.zeros(self.shape, requires_grad=True)) as states:
                gradients = torch.autograd.grad(self.mean_loss(batch), states)
            for layer, (h, gradient) in enumerate(zip(states, gradients, strict=True)):
                score[layer] += (h.detach() * gradient).abs().sum((0, 1))
        return score

    def fit(self, examples: Sequence[Example], recipe: Recipe) -> Tensor:
        """The log-gates, (layers, hidden)."""
        score = self.scores(examples, recipe).flatten()
        chosen = score.topk(min(recipe.gates, len(score))).indices
        raw = torch.zeros(len(chosen), requires_grad=True)
        optimiser = torch.optim.AdamW([raw], lr=recipe.lr, weight_decay=0)
        last = 0.0 if recipe.lr_decay else 1.0
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, last, recipe.steps)
        cut = batches(pairs_of(examples), recipe.train_batch_size)

        def dense() -> Tensor:
            s = recipe.max_log_gate * raw.tanh()
            return torch.zeros(len(score)).scatter(0, chosen, s).view(self.shape)

        for step in range(recipe.steps):
            optimiser.zero_grad()
            with self.gates(s := dense()):
                loss = self.mean_loss(cut[step % len(cut)])
            (loss + recipe.l2 * s.square().sum() / len(chosen)).backward()
            optimiser.step()
            schedule.step()
        return dense().detach()

    @torch.inference_mode()
    def evaluate(self, pairs: Pairs, s: Tensor | None, size: int = 8) -> tuple[Tensor, ...]:
        """`row_losses` for any number of rows."""
        with self.gates(s):
            parts = [self.row_losses(batch) for batch in batches(pairs, size)]
        return tuple(map(torch.cat, zip(*parts, strict=True)))

    def condition(self, examples: Sequence[Example], s: Tensor | None) -> Tensor:
        """The summed losses of the right completions, and then of every choice."""
        choices = [(e.prompt, choice) for e in examples for choice in e.choices]
        passes = [pairs for pairs in (pairs_of(examples), choices) if pairs]
        return torch.cat([self.evaluate(pairs, s)[0] for pairs in passes])
