"""Manifests, which say how a set of numbers was made."""

import json
import platform
from pathlib import Path
from typing import Any

from memfront import __version__
from memfront.core import cache, parallel
from memfront.core.errors import InputError
from memfront.core.files import PathLike
from memfront.core.readers import read_bytes

FORMAT_VERSION = 1


def manifest(command: str, **facts: Any) -> dict[str, Any]:
    """`facts` (model revision, data hash, seeds...) with the versions and the hardware."""
    import psutil

    return {
        "format_version": FORMAT_VERSION,
        "command": command,
        **facts,
        "versions": {"memfront": __version__, **cache.versions()},
        "hardware": {
            "system": platform.system(),
            "processor": _processor(),
            "cores": parallel.cores(),
            "memory_gib": round(psutil.virtual_memory().total / 2**30),
        },
    }


def _processor() -> str:
    if (info := Path("/proc/cpuinfo")).exists():
        for line in info.read_text(encoding="utf-8").splitlines():
            if line.startswith("model name"):
                return f"{line.partition(':')[2].strip()} ({platform.machine()})"
    return platform.processor() or platform.machine()


def read_manifest(path: PathLike) -> dict[str, Any]:
    try:
        found = json.loads(read_bytes(path).decode("utf-8-sig", "replace"))
    except json.JSONDecodeError as error:
        raise InputError(f"not valid JSON: {error.msg}", path, error.lineno) from None
    version = found.get("format_version") if isinstance(found, dict) else None
    if version != FORMAT_VERSION:
        raise InputError(f"format version {version}; this memfront reads {FORMAT_VERSION}", path)
    return found
