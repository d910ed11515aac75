"""Whether a search result holds a label's evidence, and the retrieval metrics of one question.

Ranks count from 1; None means not found.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from postilla.eval.questions import Evidence

CUTOFF = 10  # of MRR and nDCG
DEPTH = 15  # chunks to fetch, since nDCG ranks documents and a document may have several
_HEADING_CHARS = 200

Ranks = Sequence[int | None]


@dataclass(frozen=True, slots=True)
class Found:
    """One search result, from any system."""

    source: str
    text: str
    section: str = ""
    best: str = ""  # the part of the text that matched, where the system says


def fold(text: str) -> str:
    """Lower-case words between single spaces, so that markup and spacing never decide a match."""
    words = re.findall(r"\w+", unicodedata.normalize("NFC", text).lower())
    return f" {' '.join(words)} "


def holds(found: Found, label: Evidence) -> bool:
    if found.source != label.source:
        return False
    shown = f"{found.section[-_HEADING_CHARS:]} {found.text}"
    return label.quote is None or fold(label.quote) in fold(shown)


def ranks_of(found: Sequence[Found], evidence: Iterable[Evidence]) -> list[int | None]:
    """For each label, the first result that holds it."""
    return [
        next((rank for rank, result in enumerate(found, 1) if holds(result, label)), None)
        for label in evidence
    ]


def first_rank(ranks: Ranks) -> int | None:
    return min(filter(None, ranks), default=None)


def recall(ranks: Ranks, k: int) -> float:
    return sum(rank is not None and rank <= k for rank in ranks) / len(ranks)


def hit(ranks: Ranks, k: int) -> float:
    return float(recall(ranks, k) > 0)


def reciprocal_rank(ranks: Ranks, k: int) -> float:
    rank = first_rank(ranks)
    return 1 / rank if rank and rank <= k else 0.0


def ndcg(sources: Iterable[str], grades: Mapping[str, int], k: int) -> float:
    """nDCG at `k` over documents, each ranked by its first chunk."""

    def gain(ordered: Sequence[int]) -> float:
        return sum(grade / math.log2(rank + 1) for rank, grade in enumerate(ordered[:k], 1))

    found = [grades.get(source, 0) for source in dict.fromkeys(sources)]
    return gain(found) / gain(sorted(grades.values(), reverse=True))


def scores(
    found: Sequence[Found], evidence: Sequence[Evidence], ks: Sequence[int]
) -> dict[str, float]:
    ranks = ranks_of(found, evidence)
    grades = {label.source: label.grade for label in evidence}
    return {
        **{f"hit@{k}": hit(ranks, k) for k in ks},
        **{f"recall@{k}": recall(ranks, k) for k in ks},
        f"mrr@{CUTOFF}": reciprocal_rank(ranks, CUTOFF),
        f"ndcg@{CUTOFF}": ndcg((result.source for result in found[:DEPTH]), grades, CUTOFF),
    }
