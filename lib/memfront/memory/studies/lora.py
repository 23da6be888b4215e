"""LoRA through PEFT, trained on the same packed batches as a controller, to compare with one."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import metadata
from typing import Any

from numpy.typing import NDArray

from memfront.core.errors import RunError
from memfront.memory.model.fitting import Job

RANK, ALPHA = 8, 16  # on the modules that PEFT picks for the model: Llama's queries and values


@dataclass(frozen=True, eq=False)
class Adapter:
    weights: dict[str, NDArray]
    seconds: float  # of processor time


def version() -> str:
    try:
        return metadata.version("peft")
    except metadata.PackageNotFoundError:
        raise RunError("comparing with LoRA needs PEFT: pip install '.[lora]'") from None


@contextmanager
def adapted(model: Any, adapter: Adapter | None = None) -> Iterator[dict[str, Any]]:
    """Within the block the model has an adapter, whose weights are yielded. None is a new one."""
    import peft
    import torch

    wrapped = peft.get_peft_model(model, peft.LoraConfig(r=RANK, lora_alpha=ALPHA)).eval()
    try:
        weights = {name: p for name, p in wrapped.named_parameters() if p.requires_grad}
        for name, values in (adapter.weights if adapter else {}).items():
            weights[name].data.copy_(torch.as_tensor(values))
        yield weights
    finally:
        wrapped.unload()


def fit(unit: tuple[Job, int, str]) -> Adapter:
    """Adam on the job's batches, from a seed. The last item is PEFT's version, for the cache."""
    import torch

    from memfront.memory.model import gated

    job, seed, _ = unit
    model, recipe = gated.load(job.model), job.recipe
    torch.manual_seed(seed)
    with adapted(model.model) as weights:
        optimiser, started = torch.optim.Adam(weights.values(), recipe.lr), time.process_time()
        for step in range(recipe.steps):
            rows = [
                model.encode(e.prompt, e.completion, recipe.max_length) for e in job.batch(step)
            ]
            optimiser.param_groups[0]["lr"] = recipe.rate(step + 1)
            optimiser.zero_grad()
            model.backward(rows, share=True)
            optimiser.step()
        trained = {name: p.detach().float().cpu().numpy() for name, p in weights.items()}
        return Adapter(trained, time.process_time() - started)
