"""Words that look like drugs and are in no list: new drugs, foreign brands and misspellings."""

from collections.abc import Iterator, Sequence
from functools import cache

from clinvouch.drugs.names.class_mentions import find_classes
from clinvouch.drugs.names.dictionary import Dictionary
from clinvouch.drugs.names.mentions import STRENGTH_FOLLOWS, DrugMention
from clinvouch.drugs.names.words import split_words
from clinvouch.terminology.drug_classes import drug_classes
from clinvouch.terminology.drug_names import FORMS, SALTS
from clinvouch.text.lexicon import expansion
from clinvouch.text.spelling import nearest_spellings
from clinvouch.text.word_frequency import is_english, is_everyday

_STEMS = """afil azepam azosin cept ciclib citabine coxib cycline dronate fentanil floxacin formin gepant
    gliflozin gliptin glitazone glutide grel limus lisib lukast mab micin mycin nib olone parib penem peridol
    platin prazole rubicin semide setron siran taxel terol thiazide tidine triptan triptyline vir xetine
    zomib"""
_MEDICAL_ENDINGS = (
    *("algia", "ation", "ectomy", "emia", "ia", "ic", "ing", "ism", "itis", "ity", "ly", "oma", "omy"),
    *("opathy", "osis", "ous", "s", "ed", "al", "ive"),
)
_SHORTEST = 5


def find_unknown(text: str, known: Sequence[DrugMention], dictionary: Dictionary) -> Iterator[DrugMention]:
    taken = {at for drug in known for at in range(drug.start, drug.end)}
    taken |= {at for found in find_classes(text) for at in range(found.start, found.end)}
    for word, start, end in split_words(text):
        if start in taken or len(word) < _SHORTEST or not word.isalpha() or word in FORMS or word in SALTS:
            continue
        written = text[start:end]
        if is_everyday(word) or expansion(written):
            continue
        near = () if is_english(word) else spelled_like(word, dictionary)
        is_term = word.endswith(_MEDICAL_ENDINGS)
        is_new_name = written.istitle() and not is_english(word) and not is_term
        has_strength = STRENGTH_FOLLOWS.match(text, end) and not (is_term and is_english(word))
        if near or is_new_name or has_strength or word.endswith(_stems()):
            yield DrugMention(
                written=written, start=start, end=end, ingredients=(word,), known=False, suggestions=near
            )


def spelled_like(word: str, dictionary: Dictionary) -> tuple[str, ...]:
    """The known names within a slip or two of `word`, nearest first."""
    slips = 1 if len(word) < 7 else 2 if len(word) < 12 else 3
    return tuple(nearest_spellings(word, dictionary.spellings, slips))


@cache
def _stems() -> tuple[str, ...]:
    return (*_STEMS.split(), *{stem for each in drug_classes().values() for stem in each.stems})
