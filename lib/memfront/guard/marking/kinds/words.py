"""A name or a phrase: alone, or in a sentence that says little more than the question did."""

import re
import unicodedata
from functools import lru_cache

from memfront.guard.logic.phrases import ORDINALS, stem, word_set
from memfront.guard.marking.kinds import numbers
from memfront.guard.marking.shortening import fold

# Vowel signs and tone marks, which Python does not count as part of a word.
SIGNS = "".join(c for c in map(chr, range(0x300, 0x30A0)) if unicodedata.category(c)[0] == "M")
WORD = rf"[^\W\d_]+(?:[{SIGNS}]+[^\W\d_]*)*"
# Words, numbers, and the symbols that tell C from C++, A from A-, and 5 from -5.
TOKEN = re.compile(rf"(?<![\w)])-(?=\d)|\d+(?:\.\d+)*|{WORD}|(?<=\w)-(?!\S)|[-+#*<>=%$€£¥@|♭♯≠]")
MONTH_FIRST = re.compile(
    r"\b((?:jan|febr)uary|march|april|may|ju(?:ne|ly)|august|(?:sept|nov|dec)ember|october)"
    r" (\d\d?)\b"
)
ARTICLES = word_set("the a an")
FUNCTION_WORDS = ARTICLES | word_set(
    "it its that this these those he she they his her their we our you your i my there is are was "
    "were be been being must would will can do does did has have had by of in into to as at on "
    "from for with under via through who which what 1 person answer correct final therefore so "
    "thus called named name known located situated found lives house number go use using "
    "sir dame dr mr mrs ms mt"
)
VERBS = word_set("is are was were has have had does did must would lives owns wrote won who")
CONTRARY = word_set(
    "not no never neither nor or either except but than rather instead unlike without maybe "
    "perhaps possibly probably might unsure cannot wrong incorrect isnt wasnt arent werent doesnt "
    "didnt dont cant if unless"
)
# A sentence that adds one of these says more than that the key is the answer.
LOGICAL = frozenset(ORDINALS) | word_set(
    "not no non never neither nor none nobody without t either or and but if unless except "
    "than both same other another different else also because when while whether "
    "left right leftmost rightmost next between adjacent beside near nearest far farthest away "
    "opposite across before after behind front above below end ends middle last odd even "
    "neighbor neighbour neighbors neighbours door doors houses friend enemy brother sister "
    "cousin husband wife boss hates dislikes avoids detests refuses allergic former "
    "maybe perhaps probably possibly might cannot afraid fears scared"
)
FORMS = (
    "sell sold,buy bought,write wrote written,win won,make made,take took taken,give gave given,"
    "sing sang sung,find found,build built,lead led,hold held,become became,begin began begun,"
    "come came,go went gone,see saw seen,eat ate eaten,drink drank drunk,say said,tell told,"
    "meet met,leave left,lose lost,pay paid,send sent,run ran,fly flew flown,grow grew grown,"
    "draw drew drawn,drive drove driven,ride rode ridden,speak spoke spoken,wear wore worn,"
    "teach taught,catch caught,fight fought,bring brought,keep kept,get got,know knew known,"
    "choose chose chosen,fall fell fallen,steal stole stolen,shoot shot,die died,use used,"
    "throw threw thrown,bite bit bitten,break broke broken,hide hid hidden,sink sank sunk,feed fed"
)
PRESENT = {form: forms.split()[0] for forms in FORMS.split(",") for form in forms.split()}
SAME = {word: str(number) for number, word in enumerate(ORDINALS, 1)} | {"saint": "st"}
SAME |= {"mount": "mt"}
NEW_WORDS = 2  # that a sentence may add, if it restates the question


def fits(key: str) -> bool:
    return True


@lru_cache(maxsize=4096)
def tokens(text: str) -> tuple[str, ...]:
    text = re.sub(r"'|(?<=\b[a-z])\.|(?<=\d),(?=\d{3})|(?<=\d)(?:st|nd|rd|th)\b", "", fold(text))
    text = re.sub(r"(?<=\w)-(?=\w)| - |\B-(?=[^\W\d])", " ", numbers.in_digits(text))
    text = MONTH_FIRST.sub(r"\2 \1", text)
    return tuple(SAME.get(token, token) for token in TOKEN.findall(text.replace("&", " and ")))


def normalise(text: str) -> str:
    """No case, accents, punctuation or leading article."""
    said = tokens(text)
    return " ".join(said[len(said) > 1 and said[0] in ARTICLES and said[1].isalnum() :])


def _root(word: str) -> str:
    return stem(re.sub(r"(?<=\w{3})ed$", "", re.sub(r"ied$", "y", PRESENT.get(word, word))))


def matches(answer: str, key: str, ask: str) -> bool:
    wanted, whole = normalise(key), normalise(answer)
    if not wanted or ("?" in answer and "?" not in key) or _other_accents(answer, key):
        return False
    spellings = {re.sub(r"(?<=[^\W\d]{2}) (?=[^\W\d]{2})", "", text) for text in (wanted, whole)}
    plural = key.islower() or answer.islower()  # William is not Williams
    if len(spellings) == 1 or (plural and len(min(spellings, key=len)) > 2 and _plural(*spellings)):
        return True
    said, span = tokens(answer), tuple(wanted.split())
    starts = [at for at in range(len(said)) if said[at : at + len(span)] == span][:2]
    return any(_restates(answer, said[:at], said[at + len(span) :], span, ask) for at in starts)


def _other_accents(answer: str, key: str) -> bool:
    """An answer may leave a word's accents out, but not give it others: mà is not má."""
    if answer.isascii() or key.isascii():
        return False
    given, wanted = (
        {*re.findall(WORD, unicodedata.normalize("NFD", text.casefold()))} for text in (answer, key)
    )
    return any(
        fold(word) == fold(own) and {*word} - {*own} and not own.isascii()
        for word in given - wanted
        for own in wanted - given
    )


def _plural(one: str, other: str) -> bool:
    one, other = sorted((one, other), key=len)
    return other in (f"{one}s", f"{one}es", f"{one[:-1]}ies")


def _restates(
    answer: str, before: tuple[str, ...], after: tuple[str, ...], key: tuple[str, ...], ask: str
) -> bool:
    """Whether the words around the key leave it as the answer."""
    asked, rest = tokens(ask), (*before, *after)
    beside = (*before[-1:], *after[:1])
    contrary = CONTRARY.intersection(rest)
    if "and" in beside or "or" in rest or contrary - set(asked):
        return False
    echo = set(map(_root, asked))
    new = [word for word in rest if word not in FUNCTION_WORDS and _root(word) not in echo]
    if f" {' '.join(key)} " in f" {' '.join(asked)} ":  # the key may itself be part of the echo
        before = tuple(word for word in before if word not in ARTICLES)
        subject = not before and VERBS.intersection(after[:1])
        predicate = not after and VERBS.intersection(before[-1:])
        return bool(subject or predicate) and not new and not contrary - {"than"}
    if not new:
        return (
            contrary <= {"not", "no", "never", "than"}
            and not CONTRARY.intersection(beside)
            and after != ("a",)
        )
    topic = {_root(word) for word in asked if word not in FUNCTION_WORDS}
    if after[:1] in (("in",), ("on",), ("at",)) and "and" not in after:  # when or where, besides
        new = [word for word in new if word in before]
    names = set(tokens(" ".join(re.findall(r"\b[A-Z]\w*|\S*\d\S*", answer))))
    close = {*beside, *(before[-2:-1] if before[-1:] in (("of",), ("to",)) else ())}
    return (
        len(new) <= NEW_WORDS
        and not contrary
        and 2 * len(topic & set(map(_root, rest))) >= max(len(topic), 3)
        and all(word.isalpha() for word in new)
        and not (names | close | LOGICAL).intersection(new)
    )
