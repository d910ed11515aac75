"""Sure, unsure, refused and chat, on the sample policies."""

import pytest

from postilla import Message, Postilla

TAXI, LEAVE = "Can I expense a taxi?", "How many days of annual leave do I get?"


@pytest.fixture
def app(samples):
    return samples("sample")


def quoted(answer):
    return " ".join(citation.quote for citation in answer.citations)


def after(app, first, question):
    history = [Message("user", first), Message("assistant", app.ask(first).answer)]
    return app.ask(question, history=history)


def test_a_sure_answer_is_one_passage_and_nothing_else(app):
    answer = app.ask(TAXI)

    assert (answer.outcome, answer.answered, answer.conflict) == ("sure", True, False)
    assert answer.answer == f"{answer.citations[0].quote} [doc-1]"
    assert "60 euros" in answer.answer


def test_an_unsure_answer_says_so_over_three_headed_passages(app):
    with Postilla(app.settings.home, sure_threshold=1) as doubting:
        answer = doubting.ask(TAXI)
    headings = [line for line in answer.answer.split("\n") if line.startswith("### ")]

    assert (answer.outcome, answer.answered) == ("unsure", True)
    assert answer.answer.startswith("I am not sure.")
    assert len(headings) == 3 and not answer.key_words
    assert headings[0] == "### Travel and Expenses Policy > Taxis and ride-hailing"
    assert "written approval" in quoted(answer)
    assert len(quoted(answer).split()) <= 250


def test_the_entitlement_is_given_for_each_office_unless_one_is_named(app):
    answer = app.ask(LEAVE)

    assert "26 days" in quoted(answer) and "30 days" in quoted(answer)
    assert "carry over" not in answer.citations[0].quote
    assert "26 days" not in quoted(app.ask("How many days of annual leave do I get in Lyon?"))


@pytest.mark.parametrize("city", ["Milan", "Paris"])
def test_a_row_that_excepts_a_case_is_not_the_row_for_it(app, city):
    answer = app.ask(f"What is the hotel limit in {city}?")

    assert "190 euros" in quoted(answer)
    assert "130 euros" not in quoted(answer)


def test_everyday_words_find_a_table(app):
    assert "5 working days" in quoted(app.ask("My dad died, how much time can I take off?"))


@pytest.mark.parametrize(
    "chatter",
    [
        "Sorry to bother you, I just got back from a wedding and my inbox is a mess.",
        "Morning! My train was late again and I have not had a coffee yet, so forgive me if this "
        "has been asked a hundred times before.",
    ],
)
def test_chatter_before_a_question_is_left_out(app, chatter):
    assert "220 euros" in quoted(app.ask(f"{chatter} How much is the on-call allowance?"))


@pytest.mark.parametrize(
    "question",
    ["Is there a dress code?", "And is there a dress code?", "How long is this probation period?"],
)
def test_a_change_of_subject_gets_what_it_would_alone(app, question):
    assert after(app, TAXI, question).answer == app.ask(question).answer


@pytest.mark.parametrize("question", ["And in Lyon?", "Lyon?"])
def test_a_follow_up_needs_no_cue_word(app, question):
    answer = after(app, "How many days of annual leave do employees in Turin get?", question)

    assert "30 days" in answer.citations[0].quote


def test_one_word_narrows_the_question_before_it(app):
    assert "not entitled" in quoted(
        after(app, "How much sick pay do I get?", "What about contractors?")
    )


@pytest.mark.parametrize("message", [f"{LEAVE} {TAXI}", f"{LEAVE[:-1]}, and can I expense a taxi?"])
def test_two_questions_get_two_answers(app, message):
    first, second = app.ask(message).answer.split("### Question 2")

    assert "days of paid annual leave" in first
    assert "60 euros" in second


def test_the_part_that_is_not_covered_is_named(app):
    answer = app.ask(f"{TAXI} What is the capital of Peru?")

    assert answer.outcome == "unsure"
    assert answer.answer.endswith("### Question 2\n\nThe documents do not cover this question.")


@pytest.mark.parametrize(
    ("message", "language"),
    [("thanks!", "en"), ("Hello there", "en"), ("ok thanksss, bye", "en"), ("Grazie mille!", "it")],
)
def test_small_talk_gets_a_line_and_no_search(app, message, language):
    answer = app.ask(message)

    assert (answer.outcome, answer.answered, answer.language) == ("chat", False, language)
    assert not (answer.citations or answer.nearest or answer.timings_ms)


@pytest.mark.parametrize("message", ["thanks, and taxis?", "hi, sick pay", "gifts", "How much?"])
def test_a_short_question_is_not_small_talk(app, message):
    assert app.ask(message).outcome != "chat"


def test_figures_that_measure_different_things_do_not_conflict(app):
    assert not app.ask("I work in Turin.").conflict


def test_italian_gets_the_outcomes_in_italian(samples):
    app = samples("sample-it")
    with Postilla(app.settings.home, sure_threshold=1) as doubting:
        unsure = doubting.ask("Quanti giorni di ferie ho?")

    assert unsure.answer.startswith("Non ne ho la certezza.")
    assert app.ask("Qual è la capitale del Perù?").answer.startswith("I documenti non rispondono")
