"""The shape of a question, in English or Italian."""

import re
from collections.abc import Sequence

from postilla.text.figures import figures
from postilla.text.sentences import sentence_spans
from postilla.text.terms import terms, words

_SHORT_WORDS = 25
_OPENS_QUESTION = (
    r"(?:how|what|when|where|who|which|(?:can|do|may|should|am|will) (?:i|we)|(?:is|are) there"
    r"|quant[oaie]|quando|qual[ei]?|come|dove|chi|cosa|posso|devo)\b"
)
_SECOND_QUESTION = re.compile(
    rf"[,;]? (?:and|e) (?:also,? |inoltre,? |poi )?(?={_OPENS_QUESTION})", re.IGNORECASE
)
_CODE = re.compile(r"\b(?!(?i:eur|usd|gbp|chf))[A-Za-z]+(?:-[A-Za-z]*)?\d{3,}\b")
# Words that make a request and do not name its subject.
_REQUEST_WORDS = """list say summarise summarize summary overview explain tell show contain give
    please many file document elenca elenco lista tutti tutte dice dire riassumi riassunto
    riassumimi sintesi parla tratta contiene spiega mostra documento"""
_ASKS_FOR_FACT = re.compile(
    r"\b(what|which|who|whom|whose|when|where|why|how (many|much|long|often|old|far|soon))\b",
    re.IGNORECASE,
)


def asked_part(question: str) -> str:
    """The sentences that ask, without a long scenario around them."""
    return question if len(question.split()) <= _SHORT_WORDS else parted(question)[1]


def parted(message: str) -> tuple[str, str]:
    """The sentences of a message that give background, and those that ask."""
    parts = _typed_sentences(message)
    asking = [part for part in parts if part.endswith("?")][-2:] or parts[-1:]
    return " ".join(part for part in parts if part not in asking), " ".join(asking)


def questions_in(message: str) -> list[str]:
    """Each question of a message, with what is told before it."""
    found: list[str] = []
    told: list[str] = []
    parts = _typed_sentences(message)
    for sentence in parts:
        # People leave out the last question mark.
        is_unmarked = sentence is parts[-1] and re.match(_OPENS_QUESTION, sentence, re.IGNORECASE)
        if not (sentence.endswith("?") or is_unmarked):
            told.append(sentence)
            continue
        pieces = _SECOND_QUESTION.split(sentence)
        first, *others = pieces if len(pieces[0].split()) > 2 else [sentence]
        found += [f"{piece.rstrip('?')}?" for piece in (" ".join([*told, first]), *others)]
        told = []
    return [*found[:-1], " ".join([found[-1], *told])] if len(found) > 1 else [message]


def subject_terms(question: str, language: str) -> set[str]:
    return set(terms(question, language)) - set(terms(_REQUEST_WORDS, language))


def codes_in(question: str) -> list[str]:
    """The codes in a question, such as RULE-A002, each as folded words."""
    return [" ".join(words(code)) for code in _CODE.findall(question)]


def holds_codes(text: str, codes: Sequence[str]) -> bool:
    said = f" {' '.join(words(text))} "
    return all(f" {code} " in said for code in codes)


def case_units(question: str, language: str) -> set[str]:
    """The units of a question's amounts, periods and measures, to match a policy's bands."""
    kinds = ("amount", "duration", "measure")
    return {figure.unit for figure in figures(question, language) if figure.kind in kinds}


def asks_for_fact(question: str) -> bool:
    """Whether a few English words could answer it, rather than yes, no or a procedure."""
    return bool(_ASKS_FOR_FACT.search(question))


def _typed_sentences(message: str) -> list[str]:
    """The sentences of a chat message, in which they may begin in lower case."""
    capitalised = re.sub(r"(?<=[.!?] )[a-z]", lambda letter: letter[0].upper(), message)
    return [message[start:end] for start, end in sentence_spans(capitalised)]
