"""Reads a question in the documents' own words: taught terms, typos, acronyms and file names.

All of it goes through the asker's view, so no word of a restricted document is ever suggested.
"""

import re
import string
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import PurePosixPath

from postilla.store.index import View
from postilla.store.lessons import Term
from postilla.store.points import CHUNK_TERMS, Query, term_ids
from postilla.text.language import STOP_WORDS
from postilla.text.passages import file_name
from postilla.text.questions import subject_terms
from postilla.text.terms import fold, query_terms, terms, words
from postilla.types import Chunk, Document, Inquiry

MOST_SPREAD = 16  # a term in this many chunks is common, however many more hold it
_MOST_TERMS, _MOST_REWORDED = 60, 6
_CHUNKS_READ = 5
_SHORTEST_TYPO, _LONGEST_TYPO = 5, 24
_RARE_ACRONYM = 3  # chunks; one that the documents use more often is found as it stands
_WORD = re.compile(r"(?<![\w'’-])[^\W\d_]{2,}(?![\w'’-])")
_TOKEN = re.compile(r"[^\W_]+")
_FILE_LIKE = re.compile(r"\S*(?:\w[._]\w|[^\W\d]-?\d)\S*")


def spread_of(view: View, inquiry: Inquiry, languages: Sequence[str]) -> dict[str, int]:
    """In how many chunks each term of the question stands, in any of the index's languages."""
    tokens = list(dict.fromkeys(words(f"{inquiry.focus} {inquiry.question}")))[:_MOST_TERMS]
    stems = {
        term: query_terms(token, inquiry.language, languages)
        for token in tokens
        for term in terms(token, inquiry.language)
    }
    found = view.query([_holding(own, MOST_SPREAD) for own in stems.values()])
    return {term: len(chunks) for term, chunks in zip(stems, found, strict=True)}


def terms_used(question: str, taught: Sequence[Term], language: str) -> list[tuple[int, int, str]]:
    """The start, end and meaning of each taught term in the question, in any inflection."""
    if not taught:
        return []
    tokens, said = list(_TOKEN.finditer(question)), _inflectable(question, language)
    meanings = {_inflectable(term.word, language): term.meaning for term in taught}
    used, first, longest = [], 0, max(map(len, meanings))
    while first < len(tokens):
        ends = range(min(first + longest, len(tokens)), first, -1)
        if end := next((end for end in ends if said[first:end] in meanings), None):
            used.append((tokens[first].start(), tokens[end - 1].end(), meanings[said[first:end]]))
        first = end or first + 1
    return used


def with_terms(
    view: View, question: str, used: Sequence[tuple[int, int, str]], languages: Sequence[str]
) -> tuple[str, tuple[tuple[str, str], ...]]:
    """The question with its terms' meanings, and each change. The documents must have a meaning."""
    changes, said = [], f" {' '.join(words(question))} "
    for start, end, meaning in reversed(used):
        if has_words(view, meaning, languages) and f" {' '.join(words(meaning))} " not in said:
            changes.append((question[start:end], meaning))
            question = f"{question[:start]}{meaning}{question[end:]}"
    return question, tuple(dict.fromkeys(reversed(changes)))


def has_words(view: View, text: str, languages: Sequence[str]) -> bool:
    """Whether each telling word of the text stands in some chunk."""
    stems = ([terms(token, own) for own in languages] for token in _TOKEN.findall(text))
    telling = [[stem for some in own for stem in some] for own in stems if all(own)]
    return all(view.query([_holding(own, 1) for own in telling]))


def reworded(
    view: View,
    inquiry: Inquiry,
    spread: Mapping[str, int],
    near: Sequence[Chunk],
    is_word: Callable[[str], bool],
) -> Inquiry:
    """With typos mended and acronyms spelt out. `near` is what the question as typed found."""
    changes: dict[str, str] = {}
    is_guess = False
    for word in dict.fromkeys(_WORD.findall(inquiry.question)):
        held = [spread.get(term, MOST_SPREAD) for term in terms(word, inquiry.language)]
        if not held or held[0] > _RARE_ACRONYM or len(changes) == _MOST_REWORDED:
            continue
        is_acronym = word.isupper() and not inquiry.question.isupper()
        if not is_acronym and is_word(word.lower()):
            continue
        if held[0] and (meaning := _defined(view, word, inquiry.language)):
            changes[word] = f"{meaning} ({word})"
        elif not held[0] and is_acronym and (meaning := _by_initials(word, near)):
            changes[word], is_guess = f"{meaning} ({word})", True
        elif not (held[0] or is_acronym or _is_name(word, inquiry.question)):
            changes |= dict.fromkeys([word], _respelt(view, word.lower(), inquiry.language) or word)
    said = f" {' '.join(words(inquiry.question))} "
    changes = {old: new for old, new in changes.items() if f" {' '.join(words(new))} " not in said}

    def changed(text: str) -> str:
        return _WORD.sub(lambda found: changes.get(found[0], found[0]), text)

    return replace(
        inquiry,
        question=changed(inquiry.question),
        focus=changed(inquiry.focus),
        rewordings=(*inquiry.rewordings, *changes.items()),
        is_guess=is_guess,
    )


def with_named_file(view: View, inquiry: Inquiry, languages: Sequence[str]) -> Inquiry:
    """Notes the file that the question names: with its extension, or with a digit, as HR-014."""
    if not _FILE_LIKE.search(inquiry.question):
        return inquiry
    like_names = " ".join(_FILE_LIKE.findall(inquiry.question))
    keywords = (query_terms(t, inquiry.language, languages) for t in (like_names, inquiry.question))
    names = {
        name: document.source
        for own in keywords
        for document, _ in _chunks_holding(view, own, MOST_SPREAD)
        for name in (file_name(document), PurePosixPath(document.source).name)
        if re.search(r"\.|[^\W\d].*\d", name)
    }
    for name in sorted(names, key=len, reverse=True):
        mention = re.compile(rf"(?:\S+/)?(?<![\w-]){re.escape(name)}(?![\w-])", re.IGNORECASE)
        if mention.search(inquiry.question):
            wants_overview = not subject_terms(mention.sub(" ", inquiry.question), inquiry.language)
            return replace(inquiry, source=names[name], wants_overview=wants_overview)
    return inquiry


def _stems(token: str, language: str) -> tuple[str, ...]:
    """A stop word stays apart from the acronym that is spelt like it: "it" is not "IT"."""
    return tuple(terms(token, language)) or ("", fold(token))


def _inflectable(text: str, language: str) -> tuple[tuple[str, ...], ...]:
    return tuple(_stems(token, language) for token in _TOKEN.findall(text))


def _holding(stems: Sequence[str], limit: int) -> Query:
    return Query(CHUNK_TERMS, dict.fromkeys(sorted(term_ids(stems)), 1.0), limit)


def _chunks_holding(view: View, stems: Sequence[str], limit: int) -> list[tuple[Document, Chunk]]:
    (found,) = view.query([_holding(stems, limit)])
    return list(view.chunks(list(found)).values())


def _is_name(word: str, question: str) -> bool:
    return word.istitle() and bool(re.search(rf"[\w,] {word}\b", question))


def _respelt(view: View, word: str, language: str) -> str | None:
    """The word of the documents that one slip of the fingers turns into this one."""
    if len(word) > _LONGEST_TYPO:
        return None
    swaps = {word[:n] + word[n + 1] + word[n] + word[n + 2 :] for n in range(len(word) - 1)}
    if common := swaps & STOP_WORDS.get(language, frozenset()):
        return min(common)
    if len(word) < _SHORTEST_TYPO:
        return None
    variants = swaps | set(_slips(word))
    chunks = _chunks_holding(view, terms(" ".join(variants), language), _CHUNKS_READ)
    counts = Counter(w for _, chunk in chunks for w in words(chunk.text) if w in variants)
    if not counts or _is_in_dictionary(word, language):
        return None
    # Swapped and missed letters are the likeliest slips: "unsed" is "unused", not "used".
    return max(sorted(counts), key=lambda own: (own in swaps, len(own), counts[own]))


@lru_cache(maxsize=1000)
def _is_in_dictionary(word: str, language: str) -> bool:
    """Whether it is a real word, such as "tolls", and so not a typo for "tools".

    The dictionary is large and seldom needed, so it is not kept in memory.
    """
    from spellchecker import SpellChecker

    return language in SpellChecker.languages() and word in SpellChecker(language)


def _slips(word: str) -> Iterator[str]:
    """One letter more, less or other, but never the first; or two double letters mistaken."""
    for n in range(1, len(word) + 1):
        yield word[:n] + word[n + 1 :]
        for letter in string.ascii_lowercase:
            yield word[:n] + letter + word[n:]
            yield word[:n] + letter + word[n + 1 :]
    for base in (word, re.sub(r"(.)\1", r"\1", word)):
        for second in range(len(base)):
            yield base[: second + 1] + base[second:]
            for first in range(second):
                yield base[: first + 1] + base[first : second + 1] + base[second:]


def _phrase_of(acronym: str) -> str:
    """A pattern for words with these initials. Short words between them need not count."""
    return r"(?:[ -](?:\w{1,3}[ '’]|\w{4}['’])*?)".join(rf"\b{letter}\w*" for letter in acronym)


def _defined(view: View, acronym: str, language: str) -> str | None:
    """What a document says that it stands for, as in "PIP: ..." or "... (PIP)"."""
    phrase = _phrase_of(acronym)
    pattern = re.compile(
        rf"({phrase}) ?[(:|–—-] ?[\"“]?{acronym}s?\b"
        rf"|\b{acronym}[\"”]?(?: ?[(:=|–—-]| stands for| means| sta per) ?({phrase})",
        re.IGNORECASE,
    )
    chunks = _chunks_holding(view, terms(acronym, language), _CHUNKS_READ)
    found = (pattern.search(chunk.text) for _, chunk in chunks)
    return next((match[1] or match[2] for match in found if match), None)


def _by_initials(acronym: str, near: Sequence[Chunk]) -> str | None:
    """Words with these initials. They must be in a heading or repeat, as many fit by chance."""
    if len(acronym) < 3:
        return None
    initials = r"[ -]".join(rf"\b{letter}\w+" for letter in acronym)
    counts = Counter(
        phrase.lower()
        for chunk in near
        for span in chunk.spans
        for text in [chunk.excerpt(span.start, span.end).text]
        for phrase in re.findall(initials, text, re.IGNORECASE) * (1 + (span.kind == "heading"))
        if all(
            terms(edge, "en") and terms(edge, "it") for edge in (words(phrase)[n] for n in (0, -1))
        )
    )
    return next((phrase for phrase, count in counts.most_common(1) if count > 1), None)
