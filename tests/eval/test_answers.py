import pytest

from postilla.errors import PostillaError
from postilla.eval.answers import RATES, has_only_short_quotes, judge, trust_figures
from postilla.eval.intervals import Estimate
from postilla.eval.labels import check_labels
from postilla.eval.questions import Evidence, Question
from postilla.types import Answer
from tests.eval.scripted import OTHER, RULE, quoting

QUESTION = Question("q", "Taxi?", (Evidence("travel.md", RULE),))
UNCOVERED = Question("q", "Pets?")
REFUSAL = Answer("?", False, "Not covered.")
CHAT = Answer("Thanks", False, "You are welcome.", outcome="chat")


def padded(words, **fields):
    return quoting(RULE, "word " * (words - len(RULE.split())), **fields)


@pytest.mark.parametrize(
    ("answer", "right"),
    [
        (quoting(f"{RULE} Keep the receipt."), 1),
        (quoting("refunded up to 60 euros"), 1),
        (quoting("up to 60 euros"), 0),
        (quoting(RULE, source="old.md"), 0),
        (padded(120), 1),
        (padded(121), 0),
        (padded(250, outcome="unsure"), 1),
        (padded(251, outcome="unsure"), 0),
        (padded(400, mode="llm"), 1),
        (REFUSAL, 0),
    ],
)
def test_a_right_answer_is_a_short_quote_of_the_label(answer, right):
    scores = judge(answer, QUESTION).scores
    assert scores["shown"] == scores["right_evidence"] == right


@pytest.mark.parametrize(
    ("quotes", "right"),
    [
        (["up to 60 euros"], True),
        (["| to | 60 euros |"], False),
        (["60", RULE], True),
        ([None], True),
    ],
)
def test_a_label_needs_four_words_or_no_quote(quotes, right):
    question = Question("q", "Taxi?", tuple(Evidence("travel.md", quote) for quote in quotes))
    assert judge(quoting(RULE), question).right == right
    assert has_only_short_quotes(question) != right
    assert not judge(quoting(RULE, source="old.md"), question).right


@pytest.mark.parametrize(
    ("answer", "question", "scores"),
    [
        (quoting(RULE), QUESTION, (1, 1, 1, 1, None)),
        (quoting(OTHER), QUESTION, (0, 0, 0, 1, None)),
        (quoting(OTHER, RULE, outcome="unsure"), QUESTION, (None, 1, 0, 1, None)),
        (REFUSAL, QUESTION, (None, 0, 0, 0, None)),
        (CHAT, QUESTION, (None, 0, 0, 0, None)),
        (quoting(RULE), UNCOVERED, (0, None, None, None, 0)),
        (quoting(RULE, outcome="unsure"), UNCOVERED, (None, None, None, None, 0)),
        (REFUSAL, UNCOVERED, (None, None, None, None, 1)),
        (CHAT, UNCOVERED, (None, None, None, None, 1)),
    ],
)
def test_each_outcome_counts_in_its_own_rates(answer, question, scores):
    assert tuple(map(judge(answer, question).scores.get, RATES)) == scores


def test_never_being_sure_earns_no_precision():
    assert trust_figures([judge(REFUSAL, QUESTION).scores])["sure_precision"] == Estimate(0, 0, 1)


def test_unsupported_claims_are_counted():
    judged = judge(quoting(RULE, supported=False, mode="llm"), QUESTION)
    assert (judged.scores["supported"], judged.unsupported) == (0, (RULE,))


def test_labels_are_resolved_or_reported():
    texts = {"hr/Leave.md": "26 days", "a/x.md": "", "b/x.md": "", "old.md": None}
    labels = [
        Evidence("hr\\leave.md", "26 days"),
        Evidence("leave.md", "27 days"),
        Evidence("x.md"),
        Evidence("old.md"),
        Evidence("gone.md"),
    ]
    questions = [Question("some", "?", tuple(labels[:2])), Question("none", "?", tuple(labels[2:]))]
    checked = check_labels(questions, texts, texts.get)
    assert checked.questions == (Question("some", "?", (Evidence("hr/Leave.md", "26 days"),)),)
    assert checked.left_out == ("none",)
    for bad, cause in zip(checked.bad_labels, ("quote", "several", "force", "index"), strict=True):
        assert cause in bad.problem
    with pytest.raises(PostillaError, match="None of the labels"):
        check_labels(questions[1:], texts, texts.get)
