"""The inbox and the report, on one home whose log is emptied for each test."""

import csv
import io
import json
from dataclasses import asdict

import pytest

from postilla import Asker, NotFoundError, Postilla, UsageError
from postilla.interfaces.cli.main import run
from postilla.memory.log import Event
from postilla.memory.values import new_id, now
from postilla.text.delimited import spreadsheet
from tests.conftest import POLICIES, also_on_postgres, write_files
from tests.memory.turns import files_holding

ANN, BOB = Asker("ann"), Asker("bob")
MEMBER, ADMIN = Asker("cat", groups=("board",)), Asker("root", admin=True)
TAXI = "Up to how much are taxis refunded?"
BONUS = "How much is the board bonus?"
GYM, GYM_AGAIN = "Is there a gym discount?", "Do we get a discount on gym membership?"
COMMUTE = "Will you pay for my ride in each morning?"
NEVER = "However, the trip between home and the office is never refunded."


@pytest.fixture(scope="module")
def shared(module_home):
    folder = module_home.parent
    bonus = {"bonus.md": "# Board bonus\n\nThe board bonus is 9000 euros a year.\n"}
    with Postilla(folder / "home") as app:
        app.ingest(write_files(folder / "open", POLICIES))
        app.ingest(write_files(folder / "board", bonus), groups=["board"])
        yield app


@pytest.fixture
def app(shared):
    yield shared
    for asker in (ANN, BOB, MEMBER, ADMIN):
        shared.purge(asker)
    teaching = shared.administration(ADMIN).teaching
    for one in teaching.answers():
        teaching.forget(one.id)


@pytest.fixture
def inbox(app):
    return app.administration(ADMIN).inbox


@pytest.fixture
def command(app, capsys):
    def call(*words):
        capsys.readouterr()
        code = run([*words, "--home", str(app.settings.home)])
        return code, capsys.readouterr().out

    return call


def logged(app, asker, question, outcome="refused", days_ago=0):
    """An answer's record, without the cost of answering."""
    answered, time, id = outcome != "refused", now(-days_ago), new_id()
    event = Event("answer", input=question, answered=answered, outcome=outcome, time=time)
    app.log(asker).write([Event("question", input=question), event], answer=id)
    return id


def complain(app, asker, question, comment=None):
    answer = app.ask(question, asker=asker)
    app.log(asker).vote(answer.id, False, comment)
    return answer


def test_items_are_grouped_and_ordered_by_people(app, inbox):
    for _ in range(3):
        logged(app, ANN, "When is the summer party?", "unsure")
    logged(app, ANN, GYM), logged(app, BOB, GYM_AGAIN), logged(app, BOB, TAXI, "sure")
    logged(app, Asker("ann", "other"), "Is there a sabbatical?")
    gym, party = inbox.list().items
    assert ({gym.question, *gym.others}, gym.people, gym.refused) == ({GYM, GYM_AGAIN}, 2, 2)
    assert (party.people, party.times, party.unsure) == (1, 3, 3)


@also_on_postgres
def test_an_admin_reads_no_name_illness_or_closed_document(app, inbox):
    complain(app, ANN, TAXI, "Wrong, Giulia got more. I have pneumonia.")
    logged(app, BOB, "Can Kevin work from home during chemo?")
    app.log(BOB).vote(logged(app, BOB, "Does Priya get a bonus?", "sure"), True)
    assert "9000" in complain(app, MEMBER, BONUS, "It is not 9000").answer
    listing, admin = inbox.list(), app.administration(ADMIN)
    taxi = next(item for item in listing.items if item.question == TAXI)
    assert taxi.comments == ("Wrong, [name] got more. [personal].",)
    assert "60 euros" in taxi.given.quotes[0].quote and listing.hidden == 1
    report = admin.report()
    seen = [listing, inbox.passages(BONUS), report, report.to_csv(), admin.gaps(), admin.voted_up()]
    secrets = (
        "'ann'",
        "bob",
        "Giulia",
        "pneumonia",
        "Kevin",
        "chemo",
        "Priya",
        "9000 ",
        "bonus.md",
    )
    assert [word for word in secrets if word in repr(seen)] == []
    insider = app.administration(Asker("root", groups=("board",), admin=True)).inbox
    assert BONUS in [item.question for item in insider.list().items]
    with pytest.raises(NotFoundError):
        inbox.dismiss(next(one.id for one in insider.list().items if one.question == BONUS))


def test_a_sentence_that_an_open_document_shares_does_not_open_a_closed_answer(app, inbox):
    (closed,) = (one for one in app.documents(MEMBER) if one.groups)
    place = {"document": closed.id, "source": closed.source, "section": "Closing Lyon", "page": 1}
    cited, audiences = (place | {"quote": "Taxis are refunded"},), {closed.id: closed.groups}
    for id, up in ((new_id(), False), (new_id(), True)):
        answer = Event("answer", "llm", TAXI, "Lyon", cited, audiences=audiences, answered=True)
        app.log(MEMBER).write([Event("question", input=TAXI), answer], answer=id)
        app.log(MEMBER).vote(id, up)

    admin = app.administration(ADMIN)
    assert (inbox.list().items, admin.gaps(), admin.voted_up()) == ((), [], [])


def test_teaching_stores_the_masked_wording_and_spares_a_look_alike(app, inbox):
    funeral, wedding = (
        f"How many days of leave do I get for a {e}?" for e in ("funeral", "wedding")
    )
    for asker in (ANN, BOB):
        logged(app, asker, f"I have epilepsy. {funeral}")
    logged(app, ANN, f"I have asthma. {wedding}")
    (item,) = inbox.list().items
    mended = inbox.teach(item.id, "Contractors get no paid leave.", source="leave.md")
    assert (mended.taught.question, mended.left) == (funeral, 1)
    assert [one.wording for one in inbox.list().items] == [wedding]
    assert inbox.trial(funeral).taught and app.log(ADMIN).export() == []
    assert files_holding(app.settings.home, "epilepsy")
    app.purge(ANN), app.purge(BOB)
    assert not files_holding(app.settings.home, "epilepsy") and not inbox.list().items


@also_on_postgres
def test_what_is_not_covered_is_refused_until_it_is_reopened(app, inbox):
    assert complain(app, ANN, TAXI).answered
    (item,) = inbox.list().items
    inbox.not_covered(item.id)
    assert app.ask(TAXI.lower(), asker=BOB).outcome == "refused"
    assert app.ask("What is the limit for a taxi journey?", asker=BOB).outcome == "sure"
    assert not inbox.list().items and inbox.list("not_covered").items[0].id == item.id
    (gap,) = app.administration(ADMIN).report().gaps
    assert (gap.people, gap.not_covered) == (2, True)
    inbox.reopen(item.id)
    assert inbox.trial(TAXI).answered and inbox.list().items


def test_a_taught_answer_overrules_not_covered_unless_it_was_the_one_rejected(app, inbox):
    complain(app, ANN, TAXI)
    inbox.not_covered(inbox.list().items[0].id)
    app.administration(ADMIN).teaching.answer(TAXI, "Taxis are refunded", source="travel.md")
    assert complain(app, BOB, TAXI).taught
    inbox.not_covered(inbox.list().items[0].id)
    assert not inbox.trial(TAXI).answered


def test_a_written_answer_is_masked_and_left_out_if_it_used_memory(app, inbox):
    said = "(confidence 0.61, threshold 0.30) Ask Kevin about it."
    for question, memories in ((GYM, ()), (TAXI, ("some-fact",))):
        given = {"memories": memories, "answered": True, "outcome": "unsure"}
        app.log(ANN).write([Event("answer", "llm", question, said, **given)], answer=new_id())
    written = {item.question: item.given.written for item in inbox.list().items}
    assert written == {GYM: "Ask [name] about it.", TAXI: None}


@also_on_postgres
def test_a_dismissal_spares_later_questions_and_goes_with_its_asker(app, inbox):
    first = logged(app, ANN, GYM, days_ago=1)
    (item,) = inbox.list().items
    logged(app, BOB, GYM)
    inbox.dismiss(item.id)
    assert [one.times for one in inbox.list().items] == [1]
    app.log(ANN).vote(first, False, "We were promised a trampoline")
    (item,) = inbox.list().items
    assert (item.times, app.export(ANN)["votes"][0]["comment"][-10:]) == (2, "trampoline")
    inbox.dismiss(item.id)
    app.purge(ANN), app.purge(BOB)
    assert not inbox.list("dismissed").items
    assert not files_holding(app.settings.home, "trampoline")
    with pytest.raises(NotFoundError):
        inbox.reopen(item.id)


def test_the_report_counts_outcomes_votes_and_citations(app):
    app.log(ANN).vote(app.ask(TAXI, asker=ANN).id, True)
    logged(app, BOB, GYM, days_ago=2), logged(app, BOB, "Hm?", "unsure", 2)
    logged(app, BOB, "Long ago?", days_ago=40)
    admin = app.administration(ADMIN)
    report = admin.report()
    counts = {"questions": 3, "sure": 1, "unsure": 1, "refused": 1, "voted_up": 1, "voted_down": 0}
    assert asdict(report.total).items() >= counts.items()
    assert [one.questions for one in report.periods] == [0] * 27 + [2, 0, 1]
    assert [(one.source, one.section[-5:]) for one in report.subjects] == [("travel.md", "Taxis")]
    assert [one.source for one in report.never_cited] == ["leave.md", "security.txt"]
    assert [gap.question for gap in report.gaps] == [GYM]
    for by in ("week", "month"):
        longer = admin.report(now(-60)[:10], by=by)
        assert sum(one.questions for one in longer.periods) == 4
        assert longer.periods[0].start == longer.since
    for wrong in ({"since": "Monday"}, {"since": now(2)}, {"since": "0001-01-01"}, {"by": "hour"}):
        with pytest.raises(UsageError):
            admin.report(**wrong)


@pytest.mark.parametrize("written", [",", ";"])
@pytest.mark.parametrize("read", [",", ";"])
def test_no_cell_is_a_formula_whichever_separator_is_expected(written, read):
    texts = ["=1+1", "\t@SUM(A1)", "-2+3", "a;=1+1", 'b,"+1', "c\n=1"]
    table = spreadsheet([[1, text] for text in texts], written).decode("utf-8-sig")
    cells = [cell for row in csv.reader(io.StringIO(table), delimiter=read) for cell in row]
    assert len(cells) >= len(texts) and not any(cell.lstrip(' "')[0] in "=+-@" for cell in cells)


def test_the_commands(app, command):
    logged(app, ANN, COMMUTE), logged(app, ANN, COMMUTE), logged(app, BOB, "=1+1 canteen?")
    item, other = json.loads(command("inbox", "--json")[1])["items"]
    assert f"{item['id']}  {COMMUTE}" in command("inbox")[1]
    passages = json.loads(command("inbox", "show", item["id"], "--json")[1])["passages"]
    number = next(n for n, one in enumerate(passages, 1) if "never" in one["quote"])
    assert command("inbox", "teach", item["id"])[0] == 2
    assert NEVER in command("inbox", "teach", item["id"], "--passage", str(number))[1]
    assert app.ask(COMMUTE, asker=BOB).taught
    assert command("inbox", "dismiss", item["id"])[0] == 1
    assert command("inbox", "not-covered", other["id"])[0] == 0
    assert "Taught answers: 1" in command("report")[1]
    rows = list(csv.reader(io.StringIO(command("report", "--csv")[1])))
    assert ["not covered", "'=1+1 canteen?"] in [row[:2] for row in rows]
    assert len(set(map(len, rows))) == 1
