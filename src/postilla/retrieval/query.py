"""Turns a question, with what came before it, into what each stage searches for."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from postilla.store.points import Sparse, term_ids
from postilla.text.language import STOP_WORDS, detect_language
from postilla.text.markers import without_markers
from postilla.text.questions import asked_part
from postilla.text.terms import query_terms, terms
from postilla.types import Inquiry, Message

# The weights of earlier turns, against 1 for the question. After a fragment such as "And for
# contractors?", the last question counts more.
_LAST_QUESTION, _LAST_ANSWER, _EARLIER_QUESTIONS = 0.25, 0.25, 0.1
_BEFORE_FRAGMENT = 0.7
_FRAGMENT_TERMS, _SHORT_TERMS = 2, 4
_CONTEXT_WORDS = 60


def language_of(question: str, history: Sequence[Message], languages: Sequence[str]) -> str:
    asked = [message.content for message in history if message.role == "user"]
    usual = languages[0] if len(languages) == 1 else "en"
    usual = detect_language(" ".join(asked[-2:]), usual)
    found = detect_language(question, usual)
    # One word, as in "per diem" or "non-compete", does not make a language that no document has.
    signs = {
        word for word in re.findall(r"\w+", question.lower()) if word in STOP_WORDS.get(found, ())
    }
    return found if found in languages or len(signs) > 1 else usual


def alone(question: str, language: str) -> Inquiry:
    focus = asked_part(question)
    return Inquiry(question, (), focus, language, has_scenario=focus != question)


def following(inquiry: Inquiry, history: Sequence[Message]) -> Inquiry:
    """The question as a follow-up to a history that holds at least one other."""
    asked = [message.content for message in history if message.role == "user"]
    answers = [message.content for message in history if message.role == "assistant"]
    own_terms = len(terms(inquiry.question, inquiry.language))
    subject, is_fragment = asked[-1], own_terms <= _FRAGMENT_TERMS
    if is_fragment:  # a run of fragments all hang on the last whole question
        whole = (text for text in asked[:-5:-1] if len(terms(text, inquiry.language)) > 1)
        subject = next(whole, subject)
    earlier = asked_part(subject)
    context = _weighted(
        (subject, _BEFORE_FRAGMENT if is_fragment else _LAST_QUESTION),
        (without_markers(" ".join(answers[-1:])), _LAST_ANSWER),
        (" ".join(text for text in asked[-4:] if text != subject), _EARLIER_QUESTIONS),
    )
    focus = f"{earlier} {inquiry.focus}" if own_terms <= _SHORT_TERMS else inquiry.focus
    return replace(
        inquiry,
        context=context,
        focus=focus,
        earlier=earlier,
        is_fragment=is_fragment,
    )


def keyword_vector(inquiry: Inquiry, languages: Sequence[str]) -> Sparse:
    """Each text's terms at that text's weight, stemmed as every language in the index is."""
    found = [
        (set(term_ids(query_terms(text, inquiry.language, languages))), weight)
        for text, weight in inquiry.texts
    ]
    own_count = len(found[0][0]) or 1
    weights: dict[int, float] = {}
    for own, weight in found:
        for term in own:
            # A long earlier answer must not outvote a short question by having more words.
            damping = min(1.0, math.sqrt(own_count / len(own)))
            weights[term] = weights.get(term, 0.0) + weight * damping
    return dict(sorted(weights.items()))


def name_vector(names: str, languages: Sequence[str]) -> Sparse:
    found = {term for language in languages for term in terms(names, language)}
    return dict.fromkeys(sorted(term_ids(found)), 1.0)


def _weighted(*texts: tuple[str, float]) -> tuple[tuple[str, float], ...]:
    shortened = ((" ".join(text.split()[:_CONTEXT_WORDS]), weight) for text, weight in texts)
    return tuple((text, weight) for text, weight in shortened if text)
