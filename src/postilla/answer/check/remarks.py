"""Recognises the sentences of an answer that assert no rule, and so need no source.

A remark is a greeting, a question or advice to ask someone. A gap is a remark which says that the
documents do not cover something.
"""

import re
from collections.abc import Sequence
from typing import Literal

from postilla.answer.check.features import entailed, entailment_model
from postilla.answer.check.figures import is_among, is_loose, literal_fault
from postilla.answer.check.statements import Passage, stems
from postilla.models.suite import Models
from postilla.text.figures import figures
from postilla.text.language import detect_language

# What the entailment model is asked of a sentence that may assert no rule.
_REMARKS = {
    "en": "This is only a greeting, a question or a suggestion to ask someone.",
    "it": "Questo è solo un saluto, una domanda o un invito a chiedere a qualcuno.",
}
_GAPS = {
    "en": "The documents give no information about this.",
    "it": "I documenti non danno informazioni su questo.",
}
# A gap in the words that the prompt suggests is recognised without a model.
_PROMPTED_GAP = re.compile(
    r"(?:\w+, )?(?:the (?:\w+ )?(?:sources|documents) (?:\w+ ){0,2}?(?:do not|don['’]t) (?:\w+ly )?"
    r"(?:cover|contain|mention|say|specify|address|answer)"
    r"|(?:le fonti|i documenti)(?: \w+)? non (?:copr|cont|menzion|dic|specific|tratt|rispond))"
    # Not if a second clause follows, which may assert anything.
    r"(?:(?!\b(?:but|so|ma|quindi)\b|, (?:and|which|meaning|e|il che)\b)[^;:])*",
    re.IGNORECASE,
)


def remark_kind(
    sentence: str, question: str, passages: Sequence[Passage], models: Models
) -> Literal["remark", "gap"] | None:
    """None if the sentence may assert a rule, as any with a figure or address of its own does."""
    language = detect_language(sentence, detect_language(question))
    asked = figures(question, language)
    own = (f for f in figures(sentence, language) if not (is_among(f, asked) or is_loose(f)))
    if any(own) or literal_fault(sentence, " ".join(passage.text for passage in passages)):
        return None
    if _PROMPTED_GAP.fullmatch(sentence):
        return "gap"
    model, fitted = entailment_model(language == "en", models)
    if model is None:
        return None
    remark, gap = entailed(model, remark_pairs(sentence, language))
    if gap > fitted["least_for_gap"]:
        return "gap"
    # A rule that is worded like a remark still shares words with the question or the sources.
    said = stems(" ".join((question, *(passage.text for passage in passages))), language)
    is_bare = len(stems(sentence, language) & said) <= 1
    return (
        "remark" if remark > fitted["least_for_bare" if is_bare else "least_for_remark"] else None
    )


def remark_pairs(sentence: str, language: str) -> list[tuple[str, str]]:
    """The premise and hypothesis that test for a remark, and then those that test for a gap."""
    return [(sentence, said.get(language, said["en"])) for said in (_REMARKS, _GAPS)]
