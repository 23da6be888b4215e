"""Which value of a puzzle does a noun phrase such as "the cat lover" stand for?

A phrase must name exactly one value, and hold only words that are known to mean having it.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple


@dataclass(frozen=True)
class Attribute:
    """One bullet of a puzzle: a description, and one value for each house."""

    description: str
    values: tuple[str, ...]

    @cached_property
    def names_people(self) -> bool:
        others = {"mother", "father", "child", "children", "pet", "dog", "cat", "street", "house"}
        said = set(map(stem, words(self.description)))
        return stem("name") in said and not said & set(map(stem, others))


class Value(NamedTuple):
    """A value with the index of its attribute: "red" may be a colour and a hair colour."""

    attribute: int
    name: str


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Forms that no suffix rule reaches, each with the spelling that both are compared in.
IRREGULAR = {
    "british": "brit", "briton": "brit", "swedish": "swede", "danish": "dane",
    "spanish": "spaniard", "finnish": "finn", "scottish": "scot", "turkish": "turk",
    "englishman": "english", "frenchman": "french", "dutchman": "dutch", "grey": "gray",
    "january": "jan", "february": "feb", "march": "mar", "april": "apr", "june": "jun",
    "july": "jul", "august": "aug", "september": "sep", "sept": "sep", "october": "oct",
    "november": "nov", "december": "dec", "colour": "color", "colours": "color",
    "mice": "mouse", "geese": "goose",
}  # fmt: skip
ORDINALS = (
    "first", "second", "third", "fourth", "fifth", "sixth",
    "seventh", "eighth", "ninth", "tenth", "eleventh", "twelfth",
)  # fmt: skip
FILLER = word_set(
    "a an the one person man woman people who whose that is are has have with of in s each "
    "everyone their they unique different keep keeps house type"
)
# The ways to have a value, and what it comes in. Any other word might mean something else, as
# "sold the cat" and "watches rugby" do, unless the attribute's own description has it.
HAVING = (
    "own keep drink smoke like love eat play drive wear use enjoy prefer grow read speak rear "
    "breed raise ride collect hold"
)
DETAILS = word_set(
    "owner keeper drinker smoker lover eater player driver wearer user grower reader speaker "
    "breeder rider collector enthusiast hobbyist fan resident lives living resides residing works "
    "working named called painted colored coloured favorite favourite going goes attended partial "
    "on to as only many home villa aquarium bouquet boquet vase arrangement degree diploma breaks "
    "trips tours retreats smoothies cigars cigarettes"
)
# ZebraLogic tells a pet from a kept animal of the same species by these words alone.
CUES = {"pet": word_set("has owns aquarium"), "animal": word_set("lover keeper enthusiast owner")}
SOMEONE_ELSE = re.compile(
    r"\b(?:of|to|with|by|from) the "
    r"(?:person|one|man|woman|\w+ (?:owner|lover|keeper|drinker|smoker))\b"
    r"|\b(?:owner|lover|keeper|drinker|smoker) s\b|^the .* the (?:person|one|man|woman)\b"
)


class UnreadableError(ValueError):
    """A phrase or a sentence has no reading, or more than one."""


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+[+#]*", text.casefold())


@lru_cache(maxsize=4096)
def stem(word: str) -> str:
    """The same for horse and horses, paints and painting, Swede and Swedish."""
    word = IRREGULAR.get(word, word)
    word = re.sub(r"(?<=\w{3})(?:ing|es|(?<!s)s|e)$", "", re.sub(r"(?<=\w\w)ies$", "y", word))
    return re.sub(r"(?<=\w\w)([b-df-hj-np-tv-z])\1$", r"\1", word)


HAVING_STEMS = frozenset(map(stem, HAVING.split()))


class Vocabulary:
    """The values of one puzzle, indexed by their words run together (F-150 is f150)."""

    def __init__(self, attributes: Sequence[Attribute]) -> None:
        self.attributes = attributes
        self.exact: dict[str, list[Value]] = defaultdict(list)
        self.stemmed: dict[str, list[Value]] = defaultdict(list)
        self.longest = 1
        self.resolve = lru_cache(maxsize=None)(self._resolve)
        for index, attribute in enumerate(attributes):
            for name in attribute.values:
                parts = words(name)
                self.exact["".join(parts)].append(Value(index, name))
                self.stemmed["".join(map(stem, parts))].append(Value(index, name))
                self.longest = max(self.longest, len(parts) + 1)
        self.initials = {key[:1] for key in self.exact}

    def mentions(self, said: Sequence[str]) -> list[tuple[int, int, list[Value]]]:
        """The spans of `said` that name a value and lie in no longer such span."""
        stems = [stem(word) for word in said]
        found: list[tuple[int, int, list[Value]]] = []
        for start, word in enumerate(said):
            if word[0] not in self.initials:
                continue
            reached = found[-1][1] if found else 0
            for end in range(min(len(said), start + self.longest), max(start, reached), -1):
                values = self.exact.get("".join(said[start:end])) or self.stemmed.get(
                    "".join(stems[start:end])
                )
                if values:
                    found.append((start, end, values))
                    break
        meant = [span for span in found if not FILLER.issuperset(said[span[0] : span[1]])]
        return meant or found[-1:]

    def _resolve(self, phrase: str, verb: str = "") -> Value:
        """The one value that `phrase` names. With a `verb`, the phrase is that verb's object."""
        said = words(phrase)
        spans = self.mentions(said)
        if len(spans) != 1:
            count = "several values" if spans else "no value"
            raise UnreadableError(f"{phrase!r} names {count} of the puzzle")
        start, end, values = spans[0]
        rest = said[:start] + said[end:]
        if rest and not verb and said[0] not in ("the", "a", "an", "whoever"):
            raise UnreadableError(f"{phrase!r} is not a plain noun phrase")
        known = HAVING_STEMS.union(*(self.topic(value.attribute) for value in values))
        for word in rest:
            if word not in FILLER | DETAILS and known.isdisjoint((stem(word), f"{stem(word)}ed")):
                raise UnreadableError(f"cannot interpret {word!r} in {phrase!r}")
        # "Bob" is Bob, but "the father of Bob" is somebody else.
        by_name = not verb and " ".join(rest) in ("", "the person named", "the person called")
        people = [value for value in values if self.attributes[value.attribute].names_people]
        values = people if by_name and people else [v for v in values if v not in people]
        if not values or SOMEONE_ELSE.search(" ".join(said)):
            raise UnreadableError(f"{phrase!r} relates two people in a way that has no pattern")
        if len(values) > 1:
            values = [v for v in values if self._cued(v, values, {*rest, *words(verb)})]
        if len(values) != 1:
            raise UnreadableError(f"{phrase!r} fits more than one attribute")
        return values[0]

    def topic(self, index: int) -> set[str]:
        """The stems that say what an attribute is about."""
        return {stem(w) for w in words(self.attributes[index].description) if w not in FILLER}

    def _cued(self, value: Value, rivals: list[Value], said: set[str]) -> bool:
        """Whether `said` has a word that points to this value's attribute and to no rival's."""
        topic = self.topic(value.attribute).difference(
            *(self.topic(rival.attribute) for rival in rivals if rival != value)
        )
        cues = [CUES[word] for word in topic & CUES.keys()]
        return any(stem(word) in topic or any(word in cue for cue in cues) for word in said)
