"""Telling languages apart: documents with CLD2, and questions by their commonest words."""

import re
from collections import Counter
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spellchecker import SpellChecker

_WORDS = {
    "en": """a about after all also am an and any are as at be because been before being but by can
        could did do does for from had has have he her him his how i if in into is it its me
        might much my no not of on or our s shall she should so some such t than that the their
        them then there these they this those to us was we were what when where which while who
        whom why will with would you your""",
    "it": """a ad agli ai al all alla alle allo anche c che chi ci come con cosa cui d da dagli dai
        dal dall dalla dalle degli dei del dell della delle dello devo di dove e è ed era essere
        gli ha hanno ho i il in io l la le lo loro ma mi mia miei mio ne negli nei nel nell nella
        nelle non o ogni per perché più posso può qual quale quali quando quanta quante quanti
        quanto quella quello questa questo se si sia sono su sua sue sui sul sull sulla sulle suo
        suoi tra un una uno viene""",
    "fr": """à au aux avec ce ces cette combien comment d dans de des du elle en est et être il je l
        la le les leur mais ne nous ou où par pas plus pour qu que quel quelle qui sa se ses son
        sont sur un une vous""",
    "de": """auch auf aus bei das dem den der des die ein eine einem einen einer für hat ich im in
        ist kann mit nach nicht oder sich sie sind und von vor werden wie wird zu zum zur""",
    "es": """a al como con cuál cuánto de del el en es esta este la las lo los más no o para pero
        por puede puedo que qué se ser son su sus un una y""",
}
STOP_WORDS = {language: frozenset(words.split()) for language, words in _WORDS.items()}
NAMES = {"en": "English", "it": "Italian", "fr": "French", "de": "German", "es": "Spanish"}
_SAMPLE_CHARS = 20_000
_MIN_WORDS = 3
_NO_LANGUAGE = ("un", "xx", "la")  # unknown, only a script, and lorem ipsum


def document_language(text: str) -> str:
    """A two-letter code; English for a table of names and figures, which has no language."""
    import pycld2

    # CLD2 refuses control characters.
    pieces = text[:_SAMPLE_CHARS].split()
    sample = " ".join(piece for piece in pieces if piece.isprintable())
    reliable, _, found = pycld2.detect(sample, isPlainText=True)
    code: str = found[0][1].partition("-")[0]
    words = set(re.findall(r"[^\W\d_]+", sample))
    # CLD2 reports a language even for a list of names, so require a few lower-case words.
    has_prose = sum(not word[0].isupper() for word in words) >= _MIN_WORDS
    if reliable and has_prose and len(code) == 2 and code not in _NO_LANGUAGE:
        return code
    # CLD2 gives no answer for a line or two, so count stop words. Each counts once, or a table
    # with a column of "per" would be taken for Italian.
    words = {word.lower() for word in words}
    guess = detect_language(" ".join(words))
    return guess if sum(len(word) > 1 for word in words & STOP_WORDS[guess]) > 1 else "en"


def detect_language(text: str, default: str = "en") -> str:
    """The two-letter code for a question or a sentence, by counting stop words.

    Statistical detectors are unreliable on text this short. A tie goes to `default`.
    """
    words = Counter(re.findall(r"[^\W\d_]+", text[:_SAMPLE_CHARS].lower()))
    votes = {
        language: sum(words[word] for word in common) for language, common in STOP_WORDS.items()
    }
    # Stray "de" and "la" in names must not turn a table or a short question French.
    for language in votes.keys() - {"en", "it", default}:
        if votes[language] < max(2, 0.1 * words.total()):
            votes[language] = 0
    return max(votes, key=lambda language: (votes[language], language == default))


@cache
def dictionary(language: str) -> "SpellChecker":
    """A language's words and their frequencies. It is slow to load, so it is kept."""
    from spellchecker import SpellChecker

    return SpellChecker(language)
