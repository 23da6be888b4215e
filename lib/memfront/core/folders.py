"""A command writes only into a folder that is new, empty or its own, and never over its input."""

from collections.abc import Iterable
from pathlib import Path

from memfront.core import files
from memfront.core.errors import InputError
from memfront.core.files import PathLike

MARK = ".memfront"


def check(folder: PathLike, command: str, recognised: bool = False) -> None:
    """Refuse a folder that holds files, unless `command` made it.

    `recognised` says that the caller knows it, by its contents, as one that an earlier release of
    that command made. Hidden files do not count, since file managers and git leave them about.
    """
    folder = Path(folder)
    if folder.exists() and not folder.is_dir():
        raise InputError("this is a file, where a folder is needed", folder)
    if recognised or _is_marked(folder, command):
        return
    if found := sorted(path.name for path in folder.glob("[!.]*")):
        cause = f"it holds {found[0]}, and `memfront {command}` did not make it"
        raise InputError(f"{cause}; choose a new or empty folder", folder.resolve())


def claim(folder: PathLike, command: str, recognised: bool = False) -> None:
    """As `check`, and then mark the folder as that command's."""
    check(folder, command, recognised)
    if not _is_marked(folder, command):
        files.write_text(Path(folder, MARK), f"{command}\n")


def _is_marked(folder: PathLike, command: str) -> bool:
    mark = Path(folder, MARK)
    return mark.is_file() and mark.read_bytes().strip() == command.encode()


def keep_inputs(outputs: Iterable[PathLike], inputs: Iterable[PathLike]) -> None:
    """Refuse to go on if a file that is to be written or removed is one that was given to read."""
    given = [Path(path) for path in inputs if Path(path).is_file()]
    for output in map(Path, outputs):
        if output.is_file() and any(map(output.samefile, given)):
            raise InputError("this is an input, and would be replaced; write elsewhere", output)
