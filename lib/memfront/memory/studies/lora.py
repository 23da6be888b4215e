"""LoRA through PEFT, trained on the same packed batches as a controller, to compare with one."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import metadata
from typing import Any

from numpy.typing import NDArray

from memfront.core.errors import RunError
from memfront.memory.model.fitting import Job

# What makes the queries and values, in the families of Llama, Phi-3, GPT-2 and BLOOM.
TARGETS = ("q_proj", "v_proj", "qkv_proj", "c_attn", "query_key_value")


@dataclass(frozen=True, eq=False)
class Adapter:
    rank: int
    weights: dict[str, NDArray] = field(default_factory=dict)  # none, before its fit
    seconds: float = 0.0  # of processor time


def version() -> str:
    try:
        return metadata.version("peft")
    except metadata.PackageNotFoundError:
        raise RunError("comparing with LoRA needs PEFT: pip install '.[lora]'") from None


@contextmanager
def adapted(model: Any, adapter: Adapter) -> Iterator[dict[str, Any]]:
    """Within the block the model has the adapter, whose weights are yielded."""
    import peft
    import torch

    names = {name.rpartition(".")[2] for name, _ in model.named_modules()}
    targets = [name for name in TARGETS if name in names] or "all-linear"
    config = peft.LoraConfig(r=adapter.rank, lora_alpha=2 * adapter.rank, target_modules=targets)
    wrapped = peft.get_peft_model(model, config).eval()
    try:
        weights = {name: p for name, p in wrapped.named_parameters() if p.requires_grad}
        for name, values in adapter.weights.items():
            weights[name].data.copy_(torch.as_tensor(values))
        yield weights
    finally:
        wrapped.unload()


def fit(unit: tuple[Job, int, int, str]) -> Adapter:
    """Adam on the job's batches, at a rank and from a seed. PEFT's version is for the cache."""
    import torch

    from memfront.memory.model import gated

    job, rank, seed, _ = unit
    model, recipe = gated.load(job.model), job.recipe
    torch.manual_seed(seed)
    with adapted(model.model, Adapter(rank)) as weights:
        optimiser, started = torch.optim.Adam(weights.values(), recipe.lr), time.process_time()
        for step in range(recipe.steps):
            optimiser.param_groups[0]["lr"] = recipe.rate(step + 1)
            optimiser.zero_grad()
            model.backward(job.tokens(model, job.batch(step)), share=True)
            optimiser.step()
        trained = {name: p.detach().float().cpu().numpy() for name, p in weights.items()}
        return Adapter(rank, trained, time.process_time() - started)
