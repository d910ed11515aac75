import re

import pytest

from postilla import Message, Postilla
from tests.conftest import POLICIES, write_files

MORE = {
    "bikes.md": """# Bicycle loans

You can borrow money for a bicycle if:

- you have passed probation
- you cycle to work twice a week
- you have no other company loan

## Helmets

The wiki page [doc-2] lists the helmets that are approved for cyclists.
""",
    "orders.md": """# Purchasing

## Approval

Purchases up to 1,000 euros are approved by the line manager.

Purchases from 1,001 to 15,000 euros are approved by the department head.

Purchases above 15,000 euros are approved by the board.
""",
    "meals.md": "# Meals\n\nThe daily meal allowance on a business trip is 40 euros.",
    "guide.md": "# Starter guide\n\nOn a business trip you get a meal allowance of 55 euros a day.",
    "faq.md": "# Trips\n\nFor a business trip, the daily meal allowance is 40 euros.",
    "abroad.md": """# Working abroad

Staff may work from abroad for 20 days a year. Work from a sanctioned country is forbidden.

Interns are excluded.
""",
    "endless.txt": "the archive keeps old microfilm reels in the cellar and " * 60,
}


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with Postilla(tmp_path_factory.mktemp("home")) as opened:
        opened.ingest(write_files(tmp_path_factory.mktemp("docs"), POLICIES | MORE))
        yield opened


def ask(app, question, **options):
    """Asks, and checks what holds for every quoted answer."""
    answer = app.ask(question, **options)
    marked = list(dict.fromkeys(re.findall(r"(?<!\\)\[(doc-\d+)\]", answer.answer)))
    assert marked == [f"doc-{number + 1}" for number in range(len(marked))]
    assert set(marked) == {citation.label for citation in answer.citations}
    assert bool(marked) == answer.answered
    assert sum(len(citation.quote.split()) for citation in answer.citations) <= (
        120 if answer.outcome == "sure" else 250
    )
    for citation in answer.citations:
        assert app.document(citation.document)[1][citation.start : citation.end] == citation.quote
        assert citation.quote in answer.answer.replace("\\[", "[")
    return answer


def test_a_rule_comes_with_its_exception(app):
    answer = ask(app, "How much is refunded for a taxi?")

    assert answer.answer == (
        "Taxis are refunded up to 60 euros a journey. However, the trip between home and the "
        "office is never refunded. [doc-1]"
    )
    assert "60 euros" in answer.key_words
    assert (answer.citations[0].section, answer.citations[0].effective) == ("Taxis", "2024-01-01")


def test_a_row_comes_under_its_header(app):
    quotes = [citation.quote for citation in ask(app, "What is the hotel limit in Lyon?").citations]

    assert quotes[0] == "City | Nightly limit"
    assert "Lyon | 160 euros" in quotes


@pytest.mark.parametrize(
    "question", ["Can I borrow money for a bicycle?", "Is probation needed for a bicycle loan?"]
)
def test_a_lead_in_keeps_its_whole_list(app, question):
    assert (
        "if:\n- you have passed probation\n- you cycle to work twice a week\n"
        "- you have no other company loan [doc-1]"
    ) in ask(app, question).answer


def test_a_figure_in_the_question_gets_every_band(app):
    answer = ask(app, "Who approves a purchase of 8,000 euros?").answer

    assert all(who in answer for who in ("line manager", "department head", "board"))


def test_a_marker_in_a_document_is_not_a_citation(app):
    assert r"\[doc-2]" in ask(app, "Where are the approved helmets listed?").answer


def test_two_documents_that_disagree_are_both_shown(app):
    answer = ask(app, "How much is the meal allowance on a business trip?")

    assert "different figures" in answer.answer
    assert "40 euros" in answer.answer
    assert "55 euros" in answer.answer


def test_prohibitions_and_exclusions_come_with_a_rule(app):
    answer = ask(app, "Can I work from abroad?").answer

    assert "forbidden" in answer
    assert "Interns are excluded" in answer


def test_text_without_sentences_is_quoted_in_part(app):
    assert ask(app, "Does the archive keep microfilm reels?").answered


@pytest.mark.parametrize("question", ["What is the capital of Peru?", "What does RULE-B907 say?"])
def test_what_is_not_covered_is_refused_with_the_nearest(app, question):
    answer = ask(app, question)

    assert not answer.answered
    assert answer.nearest[0].source in answer.answer


def test_a_code_is_answered_by_its_rule(app):
    assert ask(app, "A002").citations[0].quote.startswith("RULE-A002")


def test_a_place_that_is_not_mentioned_is_never_answered_plainly(app):
    answer = ask(app, "How many days of annual leave do part-time employees in Oslo get?")

    assert answer.outcome != "sure"
    assert not answer.answered or "do not mention “Oslo”" in answer.answer


def test_a_near_miss_is_refused_and_a_rewording_is_not(app):
    other = ask(app, "Can I borrow money for a wedding?")
    reworded = ask(app, "Can I borrow cash for a bicycle?")

    assert other.outcome == "refused"
    assert reworded.answer.startswith("You can borrow money")


def test_a_follow_up_is_answered_for_the_new_case(app):
    first = "How much annual leave do full-time employees get?"
    history = [Message("user", first), Message("assistant", app.ask(first).answer)]

    assert (
        "Contractors get no" in ask(app, "And for contractors?", history=history).citations[0].quote
    )


def test_refusal_works_on_two_documents(home, tmp_path):
    two = {name: POLICIES[name] for name in ("travel.md", "leave.md")}
    with Postilla(home) as small:
        small.ingest(write_files(tmp_path / "docs", two))

        assert ask(small, "Can I expense a taxi?").answered
        assert not ask(small, "How do I reset my password?").answered


def test_a_memory_picks_the_rule_for_the_askers_case(app):
    with Postilla(app.settings.home, memory=True, memory_category="hr") as remembering:
        for fact in ("I am a part-time employee", "I moved to Lyon"):
            remembering.memory(category="hr").add(fact)
        answer = ask(remembering, "How much leave do I get?")

    assert answer.citations[0].quote == (
        "Part-time employees in Lyon get 15 days of annual leave a year."
    )
    assert "13 days" not in answer.answer
    assert len(answer.memories) == 2
