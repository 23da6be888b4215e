"""Naming a pretrained model exactly, and loading it once a process."""

from __future__ import annotations

import functools
import hashlib
import os
import platform
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from memfront.core import paths
from memfront.core.errors import InputError, RunError, first_line, unknown
from memfront.core.profiles import Profile

SMOL_135M = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMOL_360M = "HuggingFaceTB/SmolLM2-360M-Instruct"
SMOL_1_7B = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
SMOL_3B = "HuggingFaceTB/SmolLM3-3B"

DTYPES = {"fp32": "float32", "fp16": "float16", "bf16": "bfloat16", "int8": "int8"}
# What a file manager or an editor leaves in a folder that it has merely shown.
LITTER = re.compile(
    r"\.DS_Store|\._.*|Icon\r|(eh)?thumbs\.db|desktop\.ini|\.directory|\..*\.sw.|.*~", re.IGNORECASE
)
# Given a function that reads a model, and a folder to keep its rounded weights in.
Quantiser = Callable[[Callable[[], Any], Path], Any]


@dataclass(frozen=True)
class ModelSpec:
    """A hub name or a local folder, and how to run it."""

    name: str
    revision: str | None = None
    device: str = "auto"
    dtype: str = "auto"
    tokenizer_revision: str | None = None
    trust_remote_code: bool = False
    local_files_only: bool = False
    cache_dir: str | None = None


def device_for(profile: Profile) -> str:
    """`smoke` and `quick` run on the CPU, and so in float32, unless a device is named."""
    return "cpu" if profile.device == "auto" and not profile.real_data else profile.device


def resolve(spec: ModelSpec) -> ModelSpec:
    """Pin the commit (a content hash, for a folder), the device and the dtype."""
    dtype = DTYPES.get(spec.dtype, spec.dtype)
    if dtype == "int8" and spec.device not in ("auto", "cpu"):
        raise InputError(f"int8 runs on the CPU only, not on {spec.device}")
    device = "cpu" if dtype == "int8" else _device(spec.device)
    if dtype == "auto":  # bfloat16 is many times slower than float32 on most CPUs
        dtype = "bfloat16" if device.startswith("cuda") else "float32"
    if dtype not in DTYPES.values():
        raise unknown("dtype", spec.dtype, dict.fromkeys(["auto", *DTYPES, *DTYPES.values()]))
    revision = _commit(spec, spec.revision)
    tokenizer = _commit(spec, spec.tokenizer_revision) if spec.tokenizer_revision else revision
    return replace(
        spec, revision=revision, tokenizer_revision=tokenizer, device=device, dtype=dtype
    )


def _device(device: str) -> str:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", device):
        raise unknown("device", device, ["auto", "cpu", "cuda", "cuda:N", "mps"])
    if device != "auto":
        return device
    # Importing torch takes seconds, which a run that is wholly cached should not pay.
    drivers = shutil.which("nvidia-smi") or shutil.which("rocm-smi")
    if not drivers and platform.system() == "Linux":
        return "cpu"
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


def _commit(spec: ModelSpec, revision: str | None) -> str:
    """The commit that `revision` names. A downloaded copy is preferred to the hub's newest."""
    if (folder := Path(spec.name)).is_dir():
        found = sorted(path for path in folder.iterdir() if path.is_file())
        if revision == _content_hash(found):  # as earlier releases stored it, litter and all
            return revision
        return _content_hash([path for path in found if not LITTER.fullmatch(path.name)])
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    where: dict[str, Any] = {"revision": revision, "cache_dir": spec.cache_dir}
    with _loading(spec):
        config = try_to_load_from_cache(spec.name, "config.json", **where)
        if not isinstance(config, str):
            offline = spec.local_files_only
            config = hf_hub_download(spec.name, "config.json", local_files_only=offline, **where)
    return Path(config).parent.name


def _content_hash(found: list[Path]) -> str:
    hashes = [_file_hash(path, path.stat().st_size, path.stat().st_mtime_ns) for path in found]
    return hashlib.sha1("".join(hashes).encode()).hexdigest()


@functools.cache
def _file_hash(path: Path, size: int, modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def _loading(spec: ModelSpec) -> Iterator[None]:
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    from huggingface_hub import errors

    try:
        yield
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        cause = "is neither a folder nor a model on the hub that you have access to"
        raise InputError(f"{spec.name!r} {cause}") from None
    except errors.RevisionNotFoundError:
        raise InputError(f"{spec.name} has no revision {spec.revision!r}") from None
    except errors.LocalEntryNotFoundError:
        cause = "it is not downloaded and the hub is out of reach; connect, or name a folder"
        raise RunError(f"cannot load {spec.name}: {cause}") from None
    except Exception as error:
        raise RunError(f"cannot load {spec.name}: {first_line(error)}") from error


def _prepare(spec: ModelSpec) -> dict[str, Any]:
    """Check the device, silence transformers, and give the arguments that all loaders share."""
    import torch
    from transformers.utils import logging

    kind = spec.device.partition(":")[0]
    if kind != "cpu" and not getattr(torch, kind).is_available():
        raise InputError(f"device {spec.device!r} is not available on this machine")
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    return {"trust_remote_code": spec.trust_remote_code, "local_files_only": spec.local_files_only}


def load(spec: ModelSpec, quantise: Quantiser | None = None) -> tuple[Any, Any]:
    """A frozen causal language model in eval mode, and its tokenizer. int8 needs `quantise`."""
    spec = resolve(spec)
    if spec.dtype == "int8" and not quantise:
        raise InputError("int8 serves only paper 4's studies; use --dtype auto")
    return _load_model(spec, quantise if spec.dtype == "int8" else None), load_tokenizer(spec)


@functools.lru_cache(maxsize=1)
def _load_model(spec: ModelSpec, quantise: Quantiser | None) -> Any:
    from transformers import AutoModelForCausalLM

    options = _prepare(spec) | {"cache_dir": spec.cache_dir, "revision": spec.revision}

    def read(dtype: str) -> Any:
        with _loading(spec):
            model = AutoModelForCausalLM.from_pretrained(spec.name, dtype=dtype, **options)
            return model.to(spec.device).eval().requires_grad_(False)

    if not quantise:
        return read(spec.dtype)
    # In the checkpoint's own dtype, the weights are mapped and not copied.
    return quantise(lambda: read("auto"), paths.cache() / "int8" / str(spec.revision))


@functools.lru_cache(maxsize=4)
def load_tokenizer(spec: ModelSpec) -> Any:
    from transformers import AutoTokenizer

    spec = resolve(replace(spec, device="cpu"))
    options = _prepare(spec) | {"cache_dir": spec.cache_dir, "revision": spec.tokenizer_revision}
    with _loading(spec):
        return AutoTokenizer.from_pretrained(spec.name, **options)


@functools.lru_cache(maxsize=1)
def load_embedder(spec: ModelSpec) -> Any:
    """A sentence-transformers model."""
    from sentence_transformers import SentenceTransformer

    spec = resolve(spec)
    options = _prepare(spec) | {"cache_folder": spec.cache_dir, "revision": spec.revision}
    with _loading(spec):
        return SentenceTransformer(spec.name, device=spec.device, **options)
