"""Reading the authors' `.pt` controllers, without running anything that they contain."""

import pickle
import re
import warnings
from typing import Any

import numpy as np

from memfront.core.errors import InputError, first_line
from memfront.core.files import PathLike
from memfront.memory.controller import Controller, Identity

SCHEMA_VERSION = 2


def read_controller(path: PathLike) -> Controller:
    import torch

    with warnings.catch_warnings(action="ignore"):
        try:
            # This unpickler builds tensors and plain containers, and refuses all else.
            state = torch.load(path, map_location="cpu", weights_only=True)
        except pickle.UnpicklingError:
            cause = "not a torch file of plain tensors; nothing in it was run"
            raise InputError(cause, path) from None
        except Exception as error:  # damage surfaces as almost any kind of error
            raise InputError(
                f"cannot read it as a torch file ({first_line(error)})", path
            ) from None
    try:
        return _converted(state)
    except InputError as error:
        raise InputError(error.cause, path) from None
    except KeyError as error:
        raise InputError(f"not an ntkmirror controller: it has no {error}", path) from None
    except (TypeError, ValueError, AttributeError, RuntimeError, OverflowError) as error:
        raise InputError(f"not an ntkmirror controller ({first_line(error)})", path) from None


def _converted(state: dict[str, Any]) -> Controller:
    if (version := state.get("schema_version", 1)) > SCHEMA_VERSION:
        raise InputError(
            f"ntkmirror schema {version} is newer than {SCHEMA_VERSION}, which we read"
        )
    layers, channels = (
        np.asarray(state[name]).astype(np.int64, casting="safe")
        for name in ("layer_indices", "channel_indices")
    )
    if not state["model_name"]:
        raise InputError("the controller does not name its model")
    identity = Identity(
        str(state["model_name"]),
        _commit(state.get("model_revision")),
        str(state.get("tokenizer_name") or ""),
        _commit(state.get("tokenizer_revision")),
        int(state["n_layers"]),
        int(state["hidden_size"]),
    )
    if layers.shape != channels.shape:
        raise InputError("the controller's layers and channels differ in length")
    for indices, size in ((layers, identity.n_layers), (channels, identity.hidden_size)):
        if ((indices < 0) | (indices >= size)).any():
            raise InputError(f"the controller has a gate outside {identity}")
    raw, site = state["raw"].detach().float().numpy(), state.get("hook_site", "layer_output")
    positions = layers * identity.hidden_size + channels
    return Controller(identity, positions, raw, float(state["max_log_gate"]), site)


def _commit(revision: object) -> str:
    """A branch or a tag may have moved since, so only a commit identifies the weights."""
    return str(revision) if re.fullmatch(r"[0-9a-f]{40}", str(revision)) else ""
