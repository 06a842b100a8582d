"""Landmarks: the noun phrases of an instruction that name things and places (LGK section 3.2.2).

A span leaves out its determiner. Phrases that name nothing to look for ("you", "the left") are dropped.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Literal

from vlnce_lgk.errors import SetupError
from vlnce_lgk.perception import wordlists as lists

if TYPE_CHECKING:
    from spacy.language import Language

LandmarkMethod = Literal["spacy", "rules"]
Span = tuple[int, int]

MAX_CHARACTERS = 20_000
"""Landmarks are sought this far into an instruction, which is past any text encoder's last token."""

# `\w` leaves out the vowel signs and joiners of Devanagari and Telugu.
_LETTERS = r"[\w\u0900-\u0963\u0c00-\u0c7f\u200c\u200d]+"
_TOKEN = re.compile(rf"(?P<word>{_LETTERS}(?:[-'\u2019]{_LETTERS})*)|\n|\S")


def find_landmarks(text: str, language: str, method: LandmarkMethod) -> list[Span]:
    """Character spans of the landmarks in `text`, in order. There may be none."""
    return next(find_all_landmarks([text], language, method))


def find_all_landmarks(texts: Iterable[str], language: str, method: LandmarkMethod) -> Iterator[list[Span]]:
    """`find_landmarks` for each text, parsed in batches. Only English has a parser."""
    texts = (text[:MAX_CHARACTERS] for text in texts)
    if method == "rules" or not language.lower().startswith("en"):
        yield from map(_by_rules, texts)
        return
    # The parser takes any white space but a single blank for a word, which changes its phrases.
    pairs = ((" ".join(text.split()), text) for text in texts)
    for parsed, text in english().pipe(pairs, as_tuples=True, batch_size=128):
        places = [i for word in re.finditer(r"\S+", text) for i in range(word.start(), word.end() + 1)]
        phrases = (
            list(_TOKEN.finditer(text, places[chunk.start_char], places[chunk.end_char]))
            for chunk in parsed.noun_chunks
        )
        yield _spans(phrases)


@cache
def english() -> "Language":
    """spaCy's English tagger and parser."""
    import spacy

    try:
        return spacy.load("en_core_web_sm", exclude=["ner", "lemmatizer"])
    except OSError:
        raise SetupError(
            "spaCy's English model is not installed. Run `python -m spacy download en_core_web_sm`, "
            "or install spacy-model-en_core_web_sm from conda-forge."
        ) from None


def _by_rules(text: str) -> list[Span]:
    """Runs of words that belong to no closed class."""
    phrases: list[list[re.Match[str]]] = [[]]
    previous = ""
    for token in _TOKEN.finditer(text):
        word = _word(token)
        if _is_closed(token) or _is_verb(word, previous, in_phrase=bool(phrases[-1])):
            phrases.append([])
        else:
            phrases[-1].append(token)
        previous = word
    for phrase in phrases:
        # What follows the noun is no part of it: "the stick leaning", "the door slowly".
        while phrase and (_is_participle_or_adverb(last := _word(phrase[-1])) or last in lists.NOT_THINGS):
            phrase.pop()
    return _spans(phrases)


def _spans(phrases: Iterable[Sequence[re.Match[str]]]) -> list[Span]:
    """Each phrase from its first open word to the last that can name a thing."""
    spans = []
    for phrase in phrases:
        words = [token for token in phrase if not _is_closed(token)]
        while words and (_word(words[-1]) in lists.NOT_THINGS or _word(words[-1])[0].isdigit()):
            words.pop()
        if words:
            spans.append((words[0].start(), words[-1].end()))
    return spans


def _word(token: re.Match[str]) -> str:
    return token[0].lower().replace("\u2019", "'")


def _is_closed(token: re.Match[str]) -> bool:
    word = _word(token)
    return (
        token["word"] is None
        or word in lists.FUNCTION_WORDS
        or word in lists.INDIC_WORDS
        or word.startswith(lists.INDIC_STEMS)
    )


def _is_verb(word: str, previous: str, in_phrase: bool) -> bool:
    if previous in lists.DETERMINERS:
        return False
    if in_phrase and previous not in ("left", "right"):
        return word in lists.COMMANDS
    return word in lists.VERBS


def _is_participle_or_adverb(word: str) -> bool:
    return word.endswith(("ing", "ed", "ly")) and word not in lists.NOUNS_LIKE_VERBS
