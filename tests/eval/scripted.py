"""Answers with known scores, so that no test of the evaluation rests on the real judge."""

from dataclasses import dataclass

from postilla.types import Answer, Citation, Claim, Document, Excerpt

RULE = "Taxis are refunded up to 60 euros a journey."
OTHER = "However, the trip between home and the office is never refunded."


def quoting(*quotes, source="travel.md", supported=True, **fields):
    document = Document("", "", source, "")
    citations = tuple(Citation.of("doc-1", document, Excerpt(q, 0, len(q))) for q in quotes)
    claims = tuple(Claim(quote, ("doc-1",), supported) for quote in quotes)
    return Answer("?", True, " ".join(quotes), citations=citations, claims=claims, **fields)


@dataclass
class Script:
    """A question's scores and passages: a sure answer quotes the first, an unsure one all."""

    confidence: float
    certainty: float
    passages: tuple[str, ...] = (RULE,)
    conflict: bool = False

    def answer(self, refusal_threshold, sure_threshold):
        scores = {"confidence": self.confidence, "certainty": self.certainty}
        if self.confidence < refusal_threshold:
            return Answer("?", False, "Not covered.", **scores)
        if self.certainty >= sure_threshold:
            return quoting(self.passages[0], conflict=self.conflict, **scores)
        return quoting(*self.passages, outcome="unsure", conflict=self.conflict, **scores)
