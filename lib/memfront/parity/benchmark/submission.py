"""What the leaderboard's maintainers want in a pull request: circuit, generator, audit and row."""

import re
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from memfront.core import files
from memfront.core.errors import InputError
from memfront.parity.benchmark.adjudication import Verdict
from memfront.parity.machine.circuit import Circuit


@dataclass(frozen=True)
class Entry:
    """`name` begins each file's name. An author written `@name` is linked to GitHub."""

    name: str
    generator: Path
    authors: tuple[str, ...]
    description: str

    def check(self, folder: Path) -> None:
        """Refuse what `write` could not write, so that nobody waits for an audit first."""
        if not re.fullmatch(r"\w[\w.-]*", self.name, re.ASCII):
            raise InputError(f"{self.name!r} cannot be linked to; give a plainer --name")
        if not self.generator.is_file() or self.generator.suffix.lower() in (".ir", ".gz"):
            raise InputError("this is not the source file that makes the circuit", self.generator)
        if not all(text.strip() for text in (*self.authors, self.description)):
            raise InputError("the table needs an author and a description that are not blank")
        if folder.exists() and not folder.is_dir():
            raise InputError("this is a file, and an entry is a folder", folder)
        taken = [name for name in self.names.values() if (folder / name).exists()]
        if taken and self.names["audit"] not in taken:
            raise InputError("it would be overwritten; choose another folder", folder / taken[0])

    @property
    def names(self) -> dict[str, str]:
        """The files, by the word that the table links them with."""
        language = self.generator.suffix[1:] or "generator"
        endings = {"audit": "_audit.json", "ir": ".ir", language: self.generator.suffix}
        return {word: self.name + ending for word, ending in endings.items()}

    def row(self, energy: int) -> str:
        audit, *others = (f"[{word}](submissions/{name})" for word, name in self.names.items())
        authors = [re.sub(r"^@([\w-]+)$", r"[@\1](https://github.com/\1)", a) for a in self.authors]
        cells = [str(date.today()), f"{energy:,}", ", ".join([*others, audit]), ", ".join(authors)]
        tidy = (" ".join(cell.split()).replace("|", r"\|") for cell in [*cells, self.description])
        return f"| {' | '.join(tidy)} |"

    def write(self, circuit: Circuit, verdict: Verdict, folder: Path) -> None:
        audit, program, generator = (folder / name for name in self.names.values())
        files.write_json(audit, verdict.entry())
        files.write_text(program, circuit.text())
        files.write_bytes(generator, self.generator.read_bytes())
        files.write_text(folder / f"{self.name}_row.md", self.row(verdict.energy) + "\n")
