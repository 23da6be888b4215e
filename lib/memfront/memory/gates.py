"""Applying a controller: hooks on a model's blocks that scale its residual stream."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memfront.core import models
from memfront.core.errors import InputError
from memfront.memory.controller import Controller, Identity

if TYPE_CHECKING:
    from torch import Tensor

    Edit = Callable[[int, Tensor], Tensor]  # (layer, hidden states) -> hidden states


@contextmanager
def attach(model: Any, controller: Controller | None) -> Iterator[Any]:
    """Within the block, a transformers model or pipeline runs under the controller.

    No weight changes, and afterwards the model is as it was. None applies nothing.
    """
    if controller is None:
        yield model
        return
    import torch

    if not isinstance(controller, Controller):
        raise InputError("attach needs a Controller, such as store.controller(id)")
    network: Any = model if isinstance(model, torch.nn.Module) else getattr(model, "model", None)
    controller.identity.require(identify(network, controller.identity.model_revision))
    factors = torch.tensor(controller.dense).exp().float()  # (layers, hidden)
    with edited(network, controller.hook_site, lambda layer, h: gate(h, factors[layer])):
        yield model


def gate(h: Tensor, factors: Tensor) -> Tensor:
    """Multiply each channel of h, (rows, tokens, hidden), by its factor exp(s), (hidden,)."""
    # The factors stay in float32: bfloat16 has only about twenty values within exp(±0.05).
    return (h * factors.to(h.device)).to(h.dtype)


@contextmanager
def edited(model: Any, site: str, edit: Edit) -> Iterator[None]:
    """Pass the hidden states that leave each block, or that enter it, through `edit`."""

    def first(layer: int, states: Any) -> Any:
        if isinstance(states, tuple | list):
            return (edit(layer, states[0]), *states[1:])
        return edit(layer, states)

    with ExitStack() as hooks:
        for i, block in enumerate(blocks(model)):
            if site == "layer_input":
                hook = block.register_forward_pre_hook(lambda _, args, i=i: first(i, args))
            else:
                hook = block.register_forward_hook(lambda _, args, out, i=i: first(i, out))
            hooks.callback(hook.remove)
        yield


def blocks(model: Any) -> list[Any]:
    """The decoder blocks of a transformers model, in order."""
    import torch

    if not isinstance(model, torch.nn.Module) or not hasattr(model, "config"):
        raise InputError("a controller needs a transformers model, or a pipeline that holds one")
    count = getattr(model.config.get_text_config(), "num_hidden_layers", None)
    # The decoder comes first, since a vision tower may have as many blocks.
    for part in (model.get_decoder(), model):
        for module in part.modules():
            if isinstance(module, torch.nn.ModuleList) and len(module) == count:
                return list(module)
    raise InputError(f"cannot find the decoder blocks of {model.name_or_path or 'this model'}")


def identify(model: Any, expected: str | None = None) -> Identity:
    """Which model this is: its shape, with its hub name or its folder's name and content hash.

    Only some versions of transformers remember which commit of a hub model they loaded.
    """
    shape = len(blocks(model)), model.config.get_text_config().hidden_size
    name, revision = str(model.name_or_path), getattr(model.config, "_commit_hash", None) or ""
    if kept := re.search(r"models--([^/\\]+)[/\\]snapshots[/\\]([0-9a-f]{40})", name):
        name, revision = kept[1].replace("--", "/"), kept[2]  # the hub's own download folder
    elif name and Path(name).is_dir():
        revision = models.resolve(models.ModelSpec(name, expected, "cpu")).revision or ""
        name = Path(name).resolve().name
    return Identity(name, revision, "", "", *shape)
