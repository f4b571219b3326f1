"""Words as they are compared: lay forms and abbreviations resolved, stemmed, and filler dropped."""

import re
import threading
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from importlib.resources import files

from Stemmer import Stemmer


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


WORD = re.compile(r"[^\W\d_][^\W_]*|\d+[a-zA-Z][^\W_]*")
FILLER = word_set(
    """a about after again all also although always am an and another any anybody anyone anything are
    around as at be because been being both but by can cannot could d did didn do does doesn don
    during e each eg either else etc even ever every for from g get gets getting give given gives
    giving go goes going got had has have having he her here him his how however i ie if in
    including into is isn it its itself just least less ll m made make makes many may me might more
    most much must my no none nor not of off often on once one only onto or other others our out
    over own patient patients people per person re s same see shall she should shouldn since so some
    somebody someone still such t take taken takes taking than that the their them then there these
    they this those though through to too two under until up upon us use used uses using usual
    usually ve very via was we well were what when whenever where whether which while who whom whose
    why will with within without won would yet you your administer administered administration
    receive receives receiving received above below approximately roughly generally typically few
    several hasn haven wasn aren couldn wouldn now came come back really already currently"""
)
_DEFINITION = re.compile(r"\(([A-Z][A-Za-z]{0,5}[A-Z])s?\)")
_local = threading.local()


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer("english", 0)  # One stemmer must not be shared among threads.
    return str(_local.stemmer.stemWord(word.lower()))


def _entries(sign: str) -> Iterator[tuple[str, str]]:
    for line in files(__package__).joinpath("lexicon.txt").read_text(encoding="utf-8").splitlines():
        usual, found, others = line.partition(f" {sign} ")
        if found:
            yield from ((other, usual) for other in others.split(", "))


class Rewriter:
    """Replaces whole phrases, the longest first. A phrase with capitals matches only as it is written."""

    def __init__(self, phrases: Mapping[str, str]) -> None:
        self._by_first_word: dict[str, list[tuple[str, str]]] = {}
        for phrase in sorted(phrases, key=len, reverse=True):
            first = re.split(r"\W", phrase)[0].lower()
            self._by_first_word.setdefault(first, []).append((phrase, phrases[phrase]))

    def __call__(self, text: str) -> str:
        parts, done = [], 0
        for word in re.finditer(r"\w+", text):
            start = word.start()
            for phrase, replacement in self._by_first_word.get(word[0].lower(), ()) if start >= done else ():
                end = start + len(phrase)
                if phrase in (text[start:end], text[start:end].lower()) and not text[end : end + 1].isalnum():
                    parts += [text[done:start], replacement]
                    done = end
                    break
        return "".join([*parts, text[done:]])


@cache
def _usual_wording() -> Rewriter:
    # A Roman four is not a route.
    numerals = {f"{word} iv": f"{word} IV" for word in ("class", "stage", "grade", "schedule", "type", "dsm")}
    numerals |= {f"iii{link}iv": f"III{link}IV" for link in ("/", "-", " or ", " and ", " to ")}
    return Rewriter(dict(_entries("=")) | numerals)


def plain(text: str) -> str:
    """The text in the label's usual wording."""
    text = re.sub(r"(?i)\bq ?(\d+(?:-\d+)?) ?(h|d|w)(?:rs?|ours?|ays?|ks?|eeks?)?\b", _spell_interval, text)
    text = re.sub(r"(?i)\bnon[- ](?=[a-z]{4})", "non", text)
    text = re.sub(r"\b(two|three|four|five|six|seven|eight|nine|ten)fold\b", r"\1-fold", text)
    text = _usual_wording()(text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))
    return re.sub(r"\b([Aa])n (?=[bcdfgj-npqrstv-z][a-z]{3})", r"\1 ", text)


def _spell_interval(match: re.Match[str]) -> str:
    return f"every {match[1]} {({'h': 'hours', 'd': 'days', 'w': 'weeks'})[match[2].lower()]}"


@cache
def _alike() -> dict[str, dict[tuple[str, ...], list[str]]]:
    """By first stem: the stems of each phrase, longest first, and the stems that stand for it."""
    table: dict[str, dict[tuple[str, ...], list[str]]] = {}
    for other, usual in sorted(_entries("~"), key=lambda entry: -len(entry[0])):
        stems = tuple(map(stem, WORD.findall(plain(other))))
        table.setdefault(stems[0], {})[stems] = [stem(word) for word in WORD.findall(usual)]
    return table


def worded_terms(text: str) -> list[tuple[str, str]]:
    """Each content term of a `plain` text, with the words that gave it."""
    words = WORD.findall(text)
    stems = tuple(map(stem, words))
    alike, found, done = _alike(), [], 0
    for at, word in enumerate(words):
        if at < done:
            continue
        for phrase, usual in alike.get(stems[at], {}).items():
            if stems[at : at + len(phrase)] == phrase:
                found += [(term, " ".join(words[at : at + len(phrase)])) for term in usual]
                done = at + len(phrase)
                break
        else:
            if word.lower() not in FILLER:
                found.append((stems[at], word))
    return found


def terms(text: str) -> list[str]:
    return [term for term, _ in worded_terms(text)]


def term_set(words: str) -> frozenset[str]:
    return frozenset(terms(plain(words)))


@cache
def lexicon_terms() -> frozenset[str]:
    return term_set(" ".join(usual for sign in "=~" for _, usual in _entries(sign)))


@cache
def lexicon_words() -> frozenset[str]:
    """Every word of the lexicon, lay forms included."""
    return frozenset(WORD.findall(" ".join(" ".join(entry) for sign in "=~" for entry in _entries(sign))))


def defined_abbreviations(text: str) -> dict[str, str]:
    """Initialisms that a text defines, as in "erosive esophagitis (EE)"."""
    found: dict[str, str] = {}
    for match in _DEFINITION.finditer(text):
        short = match[1]
        words = re.findall(r"[A-Za-z']+", text[max(0, match.start() - 90) : match.start()])[-len(short) :]
        if "".join(word[0] for word in words).lower() == short.lower():
            found.setdefault(short, " ".join(words).lower())
    return found
