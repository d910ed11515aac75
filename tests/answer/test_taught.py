"""Which questions count as a taught one. None of these was used to fit the matching."""

from dataclasses import replace

import pytest

from postilla import Asker
from postilla.answer.taught import Pair, first_impression, plain_difference, same_question
from postilla.models.suite import Models
from postilla.service.request import Request, Stopwatch
from postilla.service.searching import Searcher
from postilla.settings import Settings

EYES = (
    "Who pays for an eye test?",
    "Health > Eye care\nThe company refunds one eye test every two years for screen users.",
)
BADGE = (
    "Che cosa faccio se perdo il badge?",
    "Sicurezza > Badge\nLo smarrimento del badge va segnalato subito alla reception.",
)


def pair_of(app, asked, taught, passage):
    searcher = Searcher(app._parts, Request(asked, Asker("ada")), 8, "hybrid", Stopwatch())
    cosine = float(searcher.vector(asked) @ searcher.vector(taught))
    return Pair(searcher.search(asked), taught, passage, cosine)


@pytest.mark.parametrize(
    ("sample", "lesson", "asked", "is_same"),
    [
        ("sample", EYES, "can I get my eye exam reimbursed", True),
        ("sample", EYES, "Does the company cover the cost of an eye test?", True),
        ("sample", EYES, "Who pays for a driving test?", False),
        ("sample", EYES, "Who pays for a hotel?", False),
        ("sample-it", BADGE, "ho smarrito il badge, a chi lo dico?", True),
        ("sample-it", BADGE, "Che cosa faccio se perdo il treno?", False),
    ],
)
def test_a_paraphrase_matches_with_any_embedder(samples, sample, lesson, asked, is_same):
    app = samples(sample)
    pair, family = pair_of(app, asked, *lesson), app._parts.manifest().family
    # Another embedder's cosines are on an unknown scale.
    other = Models(replace(app.models.names, embedder="other"), Settings(), print)
    other._loaded["reranker"] = app.models.reranker
    for own, models in ((pair, app.models), (replace(pair, cosine=0.3), other)):
        matches = first_impression(own, models, family) and same_question(own, models, family)
        assert bool(matches) == is_same


@pytest.mark.parametrize(
    ("taught", "asked", "difference"),
    [
        ("Who approves a purchase of 500 euros?", "Who approves a purchase of €5,000?", "figure"),
        ("Is 2 weeks of notice enough?", "Is two months of notice enough?", "figure"),
        ("Is 2 weeks of notice enough?", "Is two weeks of notice enough?", None),
        ("Is the 401k matched?", "Is the 401(k) matched?", None),
        ("What leave do full-time staff get?", "What leave do part-timers get?", "case"),
        ("What leave do staff get?", "What leave do interns get?", "case"),
        ("What is the limit in Oslo?", "What is the limit in Lisbon?", "name"),
        ("Which costs are refunded?", "Which costs are not refunded?", "negation"),
        ("How long is paid leave?", "How long is unpaid leave?", "negation"),
        ("How long is the adoption leave?", "How long is the maternity leave?", "subject"),
    ],
)
def test_a_plain_difference_rules_a_match_out(samples, taught, asked, difference):
    pair = pair_of(samples("sample"), asked, taught, "Adoption\nAsk the People Team.")
    assert plain_difference(pair) == difference
