"""Tells a greeting, thanks or a farewell from a question, by fitted votes of its words."""

import re
from collections.abc import Mapping, Sequence

from postilla.answer.wording import phrase
from postilla.text.terms import words
from postilla.types import Answer

# Each word has a vote for each kind, and then one more: for Italian rather than English.
KINDS = ("question", "greeting", "thanks", "farewell")
OTHER_WORD, BIAS = "<other>", "<bias>"
_CLEAR_LEAD = 1.0  # over "question", in log-odds: a question taken for small talk gets no answer


def small_talk(message: str, votes: Mapping[str, Sequence[float]]) -> Answer | None:
    said = talk_words(message)
    rows = [votes.get(word, votes[OTHER_WORD]) for word in (BIAS, *said)]
    *kinds, italian = map(sum, zip(*rows, strict=True))
    if max(kinds) <= kinds[0] + _CLEAR_LEAD:
        return None
    language = "it" if italian > 0 else "en"
    text = phrase(KINDS[kinds.index(max(kinds))], language)
    return Answer(message, False, text, language=language, outcome="chat")


def talk_words(message: str) -> list[str]:
    """Without repeated letters, so that "thanksss" is "thanks"."""
    return [re.sub(r"(.)\1+", r"\1", word) for word in words(message)]
