"""A notebook's parameters: the values that its claims are about, and those that it accepts."""

import tomllib
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

from memfront.core import paths
from memfront.core.errors import InputError

PLAIN = (type(None), bool, int, float, str, list, tuple, dict)
NOT_PARAMETERS = ("profile", "out", "In", "Out", "PAPERMILL_INPUT_PATH", "PAPERMILL_OUTPUT_PATH")


def declared(notebook: str) -> dict[str, dict[str, Any]] | None:
    """What `data/parameters.toml` says of each parameter. None for a reader's own notebook."""
    if not (paths.NOTEBOOKS / f"{notebook}.py").exists():
        return None
    return _listed().get(notebook, {})


def recordings(notebooks: Iterable[str]) -> list[str]:
    """The names of the recordings that these notebooks read."""
    read = _listed()["recordings"]
    return list(dict.fromkeys(name for notebook in notebooks for name in read.get(notebook, ())))


def _listed() -> dict[str, Any]:
    return tomllib.loads((paths.ROOT / "data/parameters.toml").read_text("utf-8"))


def given(notebook: str, variables: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters among the variables that a notebook has when it starts, each checked.

    Those of a reader's own notebook are all its plain values.
    """
    rules = declared(notebook)
    if rules is None:
        return {
            name: value
            for name, value in variables.items()
            if type(value) in PLAIN and name[0] != "_" and name not in NOT_PARAMETERS
        }
    values = {name: variables.get(name, rule["paper"]) for name, rule in rules.items()}
    return {name: checked(name, value, rules[name]) for name, value in values.items()}


def changed(notebook: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that are not at the paper's values."""
    rules = declared(notebook) or {}
    return {name: values[name] for name, rule in rules.items() if values[name] != rule["paper"]}


def checked(name: str, value: Any, rule: Mapping[str, Any]) -> Any:
    """`value`, if it is of the same kind as the paper's, and within the rule's limits."""
    usual = rule["paper"]
    if not isinstance(usual, list):
        if _fits(value, usual, rule):
            return value
        raise InputError(f"the parameter {name} must be {_wanted(usual, rule)}, not {value!r}")
    items = list(value) if isinstance(value, list | tuple | range) else []
    if items and all(_fits(item, usual[0], rule) and items.count(item) == 1 for item in items):
        return items
    raise InputError(
        f"the parameter {name} must be a list without repeats, in which each item is "
        f"{_wanted(usual[0], rule)}, not {value!r}. Papermill takes a list as -y '{name}: {usual}'"
    )


def _fits(value: Any, usual: Any, rule: Mapping[str, Any]) -> bool:
    if "among" in rule:
        return type(value) is type(usual) and value in rule["among"]
    if isinstance(usual, str):
        return isinstance(value, str | Integral)  # papermill reads the key 7 as a number
    is_number = isinstance(value, Integral if isinstance(usual, int) else Real)
    return is_number and not isinstance(value, bool) and rule["least"] <= value <= rule["most"]


def _wanted(usual: Any, rule: Mapping[str, Any]) -> str:
    if "among" in rule:
        return f"one of {', '.join(map(str, rule['among']))}"
    if isinstance(usual, str):
        return "a word"
    kind = "a whole number" if isinstance(usual, int) else "a number"
    return f"{kind} from {rule['least']:,} to {rule['most']:,}"
