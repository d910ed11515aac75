"""Catches a claim that repeats a source's words but turns their sense around."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from postilla.answer.check.statements import Fault, Statement, stems
from postilla.types import Notice

_NEGATIONS = {
    "en": r"not|no|never|cannot|\w+n['’]t|nobody|no one|nothing|none|neither|nor|without"
    r"|prohibit\w*|forbid\w*|ban(?:s|ned)?|exclud\w+|exempt\w*|ineligible|optional|voluntary"
    r"|un(?:paid|able|necessary|acceptable|available)|non(?=-(?:refund|reimburs|transfer))",
    "it": r"non|no|mai|nessun\w?|niente|nulla|né|senza|viet\w+|diviet\w|proibi\w+|esclu(?!siv)\w+"
    r"|esent\w|esoner\w+|facoltativ\w+|volontari\w*",
}
_NEGATION = {code: re.compile(rf"\b(?:{words})\b", re.I) for code, words in _NEGATIONS.items()}
# These set a limit, stress a point or name a thing, and deny nothing.
_LIMIT = re.compile(
    r"\b(?:not?|never) (?:be )?(?:more|less|fewer|later|earlier|longer|sooner) than\b"
    r"|\b(?:not|cannot|\w+n['’]t) (?:to )?exceed\w*|\bnot only\b|\bor not\b"
    r"|\bno matter\b|\bno\. ?\d"
    r"|\bnon (?:oltre|più di|meno di|appena|solo|(?:\w+ ){0,2}?(?:super|inferior|ecced)\w+)"
    r"|(?<=\w )non(?= \w{2,}[aiu]t[aeio] (?!d[ai]|a[dl]? )\w+ \w)",  # ferie non godute
    re.IGNORECASE,
)
# Words that can restate a negation: "only with a receipt" means "not without one". Such
# sentences are left to the entailment model.
_RESTRICTION = re.compile(
    r"\b(?:only|unless|until|except|solo|soltanto|solamente|salvo|tranne|finché)\b", re.IGNORECASE
)
_CLAUSE = re.compile(
    r"[,;()](?!\d)|(?=\b(?:and|but|if|when|unless|until|except|which|who|that|because|while|without"
    r"|provided|e|ma|se|quando|che|salvo|tranne|perché|mentre|purché|senza)\b)",
    re.IGNORECASE,
)
_SAME_WORDS = 0.66  # the share of a clause's words that the source's sentence must have


@dataclass(frozen=True, slots=True)
class _Clause:
    words: frozenset[str]
    negative: bool


def negation_fault(claim: str, language: str, found: Sequence[Statement]) -> Fault | None:
    if language not in _NEGATION:
        return None
    same_language = [statement for statement in found if statement.language == language]
    whole = stems(claim, language)
    for clause in _clauses(claim, language):
        close = [
            s
            for s in same_language
            if len(clause.words & s.stems) >= _SAME_WORDS * len(clause.words)
        ]
        most = max((len(whole & s.stems) for s in close), default=0)
        close = [s for s in close if len(whole & s.stems) == most]
        if close and most > 1 and all(_opposes(claim, clause, s) for s in close):
            return Fault(Notice("the source says the opposite", "opposite"), close[0])
    return None


def is_negative(text: str, language: str) -> bool:
    return any(clause.negative for clause in _clauses(text, language))


def _opposes(claim: str, clause: _Clause, statement: Statement) -> bool:
    theirs = _clauses(statement.text, statement.language)
    most = max((len(clause.words & other.words) for other in theirs), default=0)
    nearest = [other for other in theirs if len(clause.words & other.words) == most]
    if not most or any(other.negative == clause.negative for other in nearest):
        return False
    # A negation in another clause may reach this one, or be its counterpart.
    if is_negative(claim, statement.language) and any(other.negative for other in theirs):
        return False
    affirmed = statement.text if clause.negative else claim
    return not _RESTRICTION.search(affirmed)


def _clauses(text: str, language: str) -> list[_Clause]:
    negation = _NEGATION.get(language, _NEGATION["en"])
    parts = _CLAUSE.split(_LIMIT.sub(" ", text))
    found = (
        _Clause(stems(negation.sub(" ", p), language), bool(negation.search(p))) for p in parts
    )
    return [clause for clause in found if clause.words]
