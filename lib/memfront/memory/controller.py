"""A controller: log-gates on some channels of a frozen model's residual stream.

Gate (layer, channel) multiplies that channel by exp(s) at every token, with s = cap * tanh(raw).
"""

import hashlib
import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from memfront.core import files, functions
from memfront.core.errors import InputError, unknown
from memfront.memory import rules

FORMAT, VERSION = "memfront-controller", 1
HOOK_SITES = ("layer_output", "layer_input")
MAX_POSITIONS = 1 << 24  # ten times the layers x width of the largest open models
Rule = str | Callable[[rules.Floats], rules.Floats]


@dataclass(frozen=True)
class Identity:
    """The model that a controller belongs to. An empty name or revision is an unknown one."""

    model_name: str
    model_revision: str
    tokenizer_name: str
    tokenizer_revision: str
    n_layers: int
    hidden_size: int

    def __str__(self) -> str:
        at = f"@{self.model_revision[:12]}" if self.model_revision else ""
        return f"{self.model_name}{at} ({self.n_layers} x {self.hidden_size})"

    @property
    def size(self) -> int:
        return self.n_layers * self.hidden_size

    def require(self, other: "Identity") -> None:
        """Refuse to use a controller of this model on `other`."""
        for field, mine in asdict(self).items():
            theirs = getattr(other, field)
            same = _same_name(mine, theirs) if field.endswith("_name") else mine == theirs
            if not same and "" not in (mine, theirs):
                raise InputError(
                    f"the controller was made for {self}, not for {other}: "
                    f"its {field} is {mine}, not {theirs}"
                )


def _same_name(a: str, b: str) -> bool:
    """A folder is known by its last part, wherever it lay. Two hub names must agree in full."""
    on_hub = all(re.fullmatch(r"\w[\w.-]*/[\w.-]+", name) for name in (a, b))
    return a == b or (not on_hub and PureWindowsPath(a).name == PureWindowsPath(b).name)


@dataclass(frozen=True, eq=False)
class Controller:
    """The gates of one memory. `dense` gives their logarithms, layer by layer."""

    identity: Identity
    positions: NDArray[np.int64]  # (gates,) layer * hidden_size + channel
    raw: NDArray[np.float32]  # (gates,)
    cap: float
    hook_site: str = "layer_output"
    start_token: bool = False  # whether its prompts began with the token that a tokenizer adds
    curve: tuple[float, ...] = ()  # from `memory.fit`, the loss before each step; never saved

    def __post_init__(self) -> None:
        if self.positions.ndim != 1 or self.positions.shape != self.raw.shape:
            raise InputError("the controller's positions and values differ in length")
        if not len(self.raw):
            raise InputError("the controller has no gates")
        shape = self.identity.n_layers, self.identity.hidden_size
        if min(shape) < 1 or self.identity.size > MAX_POSITIONS:
            raise InputError(f"the controller's model has an impossible shape, {shape}")
        if self.positions.min() < 0 or self.positions.max() >= self.identity.size:
            raise InputError(f"the controller has a gate outside {self.identity}")
        if len(np.unique(self.positions)) < len(self.positions):
            raise InputError("the controller lists a gate twice")
        if not np.isfinite(self.raw).all() or not 0 < self.cap < math.inf:
            raise InputError("the controller's values must be finite, and its cap positive")
        if self.hook_site not in HOOK_SITES:
            raise unknown("hook site", self.hook_site, HOOK_SITES)

    def __repr__(self) -> str:
        return f"Controller({len(self.raw):,} gates within ±{self.cap:g}, for {self.identity})"

    @property
    def dense(self) -> NDArray[np.float64]:
        """s at every position, (layers, hidden); 0 where there is no gate."""
        s = np.zeros(self.identity.size)
        s[self.positions] = self.cap * np.tanh(self.raw.astype(np.float64))
        return s.reshape(self.identity.n_layers, -1)

    @cached_property
    def digest(self) -> str:
        """Equal for controllers that act alike."""
        return hashlib.sha256(self.dense.tobytes() + self.hook_site.encode()).hexdigest()

    def save(self, path: files.PathLike, frame: Mapping[str, Any] | None = None) -> None:
        """Write a safetensors file. `frame` says how a query is put to it, if that is known."""
        header = {
            "version": VERSION,
            "cap": self.cap,
            "hook_site": self.hook_site,
            "start_token": self.start_token,
            "identity": asdict(self.identity),
        }
        metadata = {FORMAT: json.dumps(header | {"frame": frame} if frame else header)}
        tensors = {"positions": self.positions.astype(np.int32), "raw": self.raw}
        files.write_bytes(path, safetensors.numpy.save(tensors, metadata))

    @classmethod
    def load(cls, path: files.PathLike) -> "Controller":
        """Read the file that `save` wrote at `path`."""
        try:
            with safetensors.safe_open(path, "np") as file:
                header = json.loads((file.metadata() or {})[FORMAT])
                if header["version"] > VERSION:
                    raise InputError(
                        f"controller format {header['version']} is newer than this memfront, "
                        f"which reads format {VERSION}"
                    )
                positions = file.get_tensor("positions").astype(np.int64, casting="safe")
                raw = file.get_tensor("raw").astype(np.float32)
            identity = Identity(**header["identity"])
            start_token = bool(header.get("start_token"))
            return cls(identity, positions, raw, header["cap"], header["hook_site"], start_token)
        except InputError as error:
            raise InputError(error.cause, path) from None
        except OSError as error:
            raise InputError(f"cannot read it ({error.strerror or error})", path) from None
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"not a memfront controller ({error})", path) from None


def compose(
    controllers: Sequence[Controller], weights: Sequence[float] | None = None, rule: Rule = "sum"
) -> Controller:
    """Make one controller of several, on the union of their gates.

    `weights` multiply each controller's log-gates, and are 1 by default. `rule` is the paper's
    "sum", or "mean" or "ties", or a function that turns the stacked log-gates, (controllers,
    gates), into one row, (gates,). Its result is clipped to the largest of the controllers' caps.
    """
    w = _weights(controllers, weights)
    combine = rule if callable(rule) else _named(rule, w)
    first = controllers[0]
    if len(controllers) == 1 and w[0] == 1 and not callable(rule):
        return first
    positions = np.unique(np.concatenate([c.positions for c in controllers]))
    stacked = w[:, None] * np.stack([c.dense.ravel()[positions] for c in controllers])
    s = functions.numbers("composition rule", combine, positions.shape, stacked)
    cap = max(c.cap for c in controllers)
    raw = np.arctanh(np.clip(s / cap, -0.999999, 0.999999)).astype(np.float32)
    return replace(first, positions=positions, raw=raw, cap=cap, curve=())


def _named(rule: str, weights: rules.Floats) -> Callable[[rules.Floats], rules.Floats]:
    if not isinstance(rule, str) or rule not in rules.NAMED:
        raise unknown("composition", rule, rules.NAMED)
    if rule != "sum" and (weights.min() < 0 or weights.sum() == 0):
        raise InputError(f"the {rule} composition needs weights that are not negative or all zero")
    return partial(rules.NAMED[rule], weights=weights)


def _weights(controllers: Sequence[Controller], weights: Sequence[float] | None) -> rules.Floats:
    """One weight a controller, once it is clear that they can be composed."""
    w = np.ones(len(controllers)) if weights is None else np.asarray(weights, float)
    if not controllers or len(w) != len(controllers) or not np.isfinite(w).all():
        raise InputError("composing needs at least one controller, and one finite weight for each")
    first = controllers[0]
    for i, controller in enumerate(controllers):
        for earlier in controllers[:i]:
            controller.identity.require(earlier.identity)
        if controller.hook_site != first.hook_site:
            raise InputError("cannot compose controllers of layer_input and of layer_output")
    return w
