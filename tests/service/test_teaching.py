"""A taught answer is given to those who may see it, for as long as its words stand."""

import datetime as dt
import json
import zipfile
from contextlib import ExitStack

import pytest

from postilla import Asker, Filters, NotFoundError, Postilla, UsageError
from postilla.service import backups
from postilla.service.parts import Parts
from tests.conftest import write_files
from tests.llm_server import LLMServer

ADMIN, HR = Asker("dee", admin=True), Asker("eve", groups=("hr",), admin=True)
RULE = "Staff get three days of paid leave when a close relative dies."
NEW_RULE = "Staff get five days of paid leave when a close relative dies."
QUESTION = "Can I take time off for my father's funeral?"
LEAVE = f"""# Special leave

## Bereavement

Tell your manager first. {RULE} No certificate is needed.

## Moving house

Staff get one day off to move house.
"""
OTHERS = {
    "travel.md": """---
owner: Dee in Finance
---
# Travel

## Taxis

Taxis are refunded up to 60 euros a journey.

## Hotels

| City | Nightly limit |
| --- | --- |
| Turin | 140 euros |
| Lyon | 160 euros |

## Exclusions

These are never refunded:

- parking fines
- laundry
""",
    "hours.md": "# Hours\n\nOvertime may be taken as time off in lieu within three months.\n",
}


class Office:
    """A home of its own for each test, on models that are loaded once."""

    def __init__(self, app, folder):
        self.app, self.folder = app, folder
        self.teaching = app.administration(ADMIN).teaching

    def write(self, files):
        for name in [name for name, text in files.items() if text is None]:
            (self.folder / name).unlink()
        write_files(self.folder, {name: text for name, text in files.items() if text})
        self.app.ingest(self.folder)

    def teach(self, question=QUESTION, quote=RULE, source="leave.md", admin=ADMIN):
        return self.app.administration(admin).teaching.answer(question, quote, source=source)

    def served(self, question=QUESTION, **options):
        answer = self.app.ask(question, **options)
        return [(one.source, one.quote) for one in answer.citations] if answer.taught else None


@pytest.fixture
def opened(models, monkeypatch):
    monkeypatch.setattr(Parts, "models_for", lambda *_: models)
    with ExitStack() as stack:
        yield lambda home, **settings: stack.enter_context(Postilla(home, log=False, **settings))


@pytest.fixture
def office(opened, home, tmp_path):
    office = Office(opened(home), tmp_path / "policies")
    office.write({"leave.md": LEAVE} | OTHERS)
    return office


def dated(text, **fields):
    return (
        "---\n" + "".join(f"{name}: {value}\n" for name, value in fields.items()) + f"---\n{text}"
    )


def test_a_taught_question_and_its_paraphrase_are_sure_and_a_look_alike_is_not(office):
    assert office.served() is None
    taught = office.teach(quote="**THREE days**  of [paid](https://a.example) leave")
    assert (taught.quote, taught.section, taught.state) == (RULE, "Bereavement", "active")

    answer = office.app.ask(QUESTION)
    assert (answer.outcome, answer.taught, answer.contact) == ("sure", True, None)
    assert answer.answer == f"{RULE} [doc-1]"
    assert office.served("do I get days off to go to my dad's funeral") == [("leave.md", RULE)]
    assert office.served("Can I take time off for my father's wedding?") is None
    assert office.served(filters=Filters(source="travel.md")) is None

    office.teaching.forget(taught.id)
    assert office.served() is None and office.teaching.answers() == []


def test_a_row_comes_with_its_header_and_a_lead_in_with_its_list(office):
    office.teach("Where can I sleep in France?", "Lyon | 160", "travel.md")
    office.teach("What will finance reject, and who decides?", "never refunded", "travel.md")

    assert [quote for _, quote in office.served("Where can I sleep in France?")] == [
        "City | Nightly limit",
        "Lyon | 160 euros",
    ]
    assert len(office.served("What will finance reject, and who decides?")) == 3


def test_what_cannot_be_taught_is_refused_and_changes_nothing(office):
    office.write({"long.md": "# Long\n\n" + "Every word of this rule matters a lot. " * 20})
    for quote, source in [("ten days", "leave.md"), ("Bereavement", "leave.md"), (RULE, "no.md")]:
        with pytest.raises(NotFoundError):
            office.teach(quote=quote, source=source)
    with pytest.raises(NotFoundError):
        office.teach(quote="0 euros a journey", source="travel.md")
    with pytest.raises(UsageError, match="160 words"):
        office.teach(quote="Every word of this rule matters a lot. " * 20, source="long.md")
    with pytest.raises(UsageError, match="administrator"):
        office.teach(admin=Asker("cy"))
    with pytest.raises(NotFoundError):
        office.teaching.forget("unknown")
    assert office.teaching.export() == []


def test_teaching_a_question_again_replaces_its_answer(office):
    office.teach()
    office.teach(QUESTION.lower(), "No certificate")
    assert office.served() == [("leave.md", "No certificate is needed.")]
    assert len(office.teaching.answers()) == 1


@pytest.mark.usefixtures("each_database")
def test_it_follows_its_sentence_to_another_section_name_and_document(office):
    office.teach()
    office.write({"leave.md": f"# Special leave\n\n## Deaths\n\nWe are sorry.\n\n{RULE}\n"})
    assert office.served() == [("leave.md", RULE)]
    office.write({"leave.md": None, "hr/absence.md": f"# Special leave\n\n## Deaths\n\n{RULE}\n"})
    assert office.served() == [("hr/absence.md", RULE)]
    office.write({"hr/absence.md": "# Special leave\n\nSee Family.", "f.md": f"# Family\n\n{RULE}"})
    assert office.served() == [("f.md", RULE)]
    office.app.reindex()
    assert office.served() == [("f.md", RULE)]


@pytest.mark.parametrize("new", [NEW_RULE, f"Permanent {RULE}", f"{RULE[:-1]}, unless abroad."])
def test_changed_words_are_not_served_even_from_an_old_copy(office, new):
    old = office.teach()
    assert office.served()
    office.write({"leave.md": LEAVE.replace(RULE, new), "old/leave.md": LEAVE})

    assert office.served() is None
    (stale,) = office.teaching.answers()
    assert (stale.state, stale.start, stale.successor.quote) == ("changed", None, new)
    assert office.teaching.restore(office.teaching.export()).answers == 0
    after = stale.successor
    office.teaching.answer(QUESTION, after.quote, document=after.document, replaces=old.id)
    assert office.served() == [("leave.md", new)] and len(office.teaching.answers()) == 1


def test_the_same_words_for_other_people_are_no_move(office):
    sections = "# Leave\n\n## Contractors\n\n{}\n\n## Employees\n\n{}\n"
    office.write({"leave.md": sections.format(RULE, RULE)})
    question = "What do employees get for a funeral?"
    assert office.teach(question).section == "Employees"
    office.write({"leave.md": sections.format(RULE, "Ask your manager.")})
    assert office.served(question) is None


def test_words_that_went_with_their_document_come_back_with_it(office):
    office.teach()
    office.write({"leave.md": None})
    assert office.served() is None
    assert [(one.state, one.successor) for one in office.teaching.answers()] == [("gone", None)]
    office.write({"leave.md": LEAVE})
    assert office.served()


def test_it_keeps_to_the_documents_dates_and_passes_to_the_next_version(office):
    office.write({"leave.md": dated(LEAVE, effective="2999-01-01")})
    assert office.teach().state == "waiting" and office.served() is None
    assert office.served(filters=Filters(as_of=dt.date(2999, 1, 1)))

    later = {"effective": "2021-01-01", "supersedes": "leave.md"}
    office.write({"leave.md": LEAVE, "next.md": dated(LEAVE.replace(RULE, NEW_RULE), **later)})
    (expired,) = office.teaching.answers()
    assert (expired.state, expired.successor.source) == ("expired", "next.md")
    assert office.served() is None
    office.write({"next.md": dated(f"{LEAVE}\nAsk HR.", **later)})
    assert office.served() == [("next.md", RULE)]


def test_it_reveals_nothing_outside_the_documents_audience(office):
    id = office.teach().id
    office.write({"leave.md": dated(LEAVE, groups="hr")})

    assert office.served(asker=HR)
    assert office.served(asker=Asker("eve", "globex", ("hr",))) is None
    outsider = office.app.ask(QUESTION, asker=ADMIN)
    assert not outsider.taught and "leave.md" not in json.dumps(outsider.to_dict())
    for files in ({}, {"leave.md": None}):
        office.write(files)
        teaching = office.app.administration(ADMIN).teaching
        assert (teaching.answers(), teaching.export(), teaching.count()) == ([], [], 1)
        with pytest.raises(NotFoundError):
            teaching.forget(id)
        with pytest.raises(NotFoundError):
            office.teach()


def test_words_that_were_cut_before_a_document_was_opened_stay_limited(office):
    office.write({"leave.md": dated(LEAVE, groups="hr")})
    office.teach(admin=HR)
    office.write({"leave.md": dated(LEAVE.replace(RULE, ""), groups="everyone")})

    assert "leave.md" in [one.source for one in office.app.documents(ADMIN)]
    assert (office.teaching.answers(), office.teaching.export()) == ([], [])
    assert [one.quote for one in office.app.administration(HR).teaching.answers()] == [RULE]


def test_a_member_that_was_limited_and_then_removed_stays_limited(office):
    with zipfile.ZipFile(office.folder / "wiki.zip", "w") as archive:
        archive.writestr("bikes.md", "# Bikes\n\nCyclists may park behind the boiler room.")
    office.write({})
    office.teach("Bike rack?", "behind the boiler room", "wiki.zip/bikes.md")
    office.app.ingest(office.folder / "wiki.zip", groups=["hr"])
    office.write({"wiki.zip": None})

    assert not office.teaching.answers() and office.app.administration(HR).teaching.answers()


def test_each_audience_may_have_its_own_answer(office):
    office.write({"hr.md": dated("# HR staff\n\nHR staff may take a week.", groups="hr")})
    office.teach(quote="a week", source="hr.md", admin=HR)
    office.teach(admin=HR)
    assert office.served(asker=HR)[0][0] == "hr.md" and office.served()[0][0] == "leave.md"


@pytest.mark.usefixtures("each_database")
def test_a_duplicate_that_is_not_searched_can_be_taught(office):
    office.write({"copies/leave.md": LEAVE})
    office.teach(source="copies/leave.md")
    assert office.served() == [("leave.md", RULE)]


def test_a_quote_may_cross_chunks(office):
    rules = [f"Rule {n} says that locker {n} is emptied every night." for n in range(150)]
    office.write({"lockers.md": "# Lockers\n\n" + "\n\n".join(rules)})
    for first in range(30, 50, 10):
        office.teach("lockers?", " ".join(rules[first : first + 12]), "lockers.md")
        assert [quote for _, quote in office.served("lockers?")] == rules[first : first + 12]


def test_the_askers_own_rule_outranks_an_answer_for_everyone(office, opened, home):
    rules = "# Holiday\n\n## Full-time\n\nFull-time employees get 26 days of annual leave.\n\n"
    rules += "## Part-time\n\nPart-time employees get 13 days of annual leave.\n"
    office.write({"holiday.md": rules})
    question = "How many days of annual leave do I get?"
    office.teach(question, "26 days", "holiday.md")
    app = opened(home, memory=True, memory_category="default")
    app.memory(Asker("pat")).add("I work part-time.")
    app.memory(Asker("fay")).add("I work full-time.")

    own = app.ask(question, asker=Asker("pat"))
    assert not own.taught and "13 days" in own.citations[0].quote
    assert app.ask(question, asker=Asker("fay")).taught


def test_a_language_model_reads_it_first_and_may_not_decline_it(office, opened, home, monkeypatch):
    question = "What does the Peppercorn scheme give me?"
    office.teach(question)
    with LLMServer(f"{RULE[:-1]} [doc-1].", "NOT_COVERED") as llm:
        llm.point(monkeypatch)
        app = opened(home, llm="any")
        written, declined = app.ask(question), app.ask(question)

    assert (written.mode, written.outcome, written.taught) == ("llm", "sure", True)
    assert (declined.mode, declined.taught) == ("extractive", True)


def test_a_term_is_read_by_search_and_by_the_judge(office):
    question = "Within how many months must zorbles be taken?"
    before = office.app.ask(question)
    office.teaching.term("zorble", "taxi")
    term = office.teaching.term("Zorble", "time off in lieu")
    assert office.teaching.terms() == [term]

    answer = office.app.ask(question)
    plain = office.app.ask(question.replace("zorbles", "time off in lieu"))
    assert (answer.answer, answer.taught, answer.question) == (plain.answer, False, question)
    assert answer.certainty == plain.certainty > before.certainty
    assert answer.citations[0].source == office.app.search("zorbles", 1)[0].source == "hours.md"
    office.teach("Can I sell my zorbles?", "Overtime", "hours.md")
    assert office.served("Can I sell my zorbles?") and office.served("can i sell time off in lieu")
    with pytest.raises(NotFoundError, match="No document"):
        office.teaching.term("cab", "rickshaw")


def test_a_term_never_shows_a_restricted_word(office):
    office.write({"deal.md": dated("# Deal\n\nThe Zanzibar merger closes in May.", groups="hr")})
    office.app.administration(HR).teaching.term("the big news", "Zanzibar merger")
    reasons = []
    *_, answer = office.app.stream("Any taxi for the big news?", explain=reasons.append)
    assert "Zanzibar" not in f"{answer.to_dict()} {reasons}"
    assert (office.teaching.terms(), office.teaching.export()) == ([], [])
    assert office.app.administration(HR).teaching.terms()
    assert "May" in office.app.ask("When does the big news close?", asker=HR).answer


def test_it_survives_a_backup_and_an_export(office, opened, home, tmp_path):
    office.teach()
    office.teaching.term("cab", "taxi")
    lines = office.teaching.export()
    backups.backup(home, tmp_path / "backup.zip")
    backups.restore(tmp_path / "backup.zip", tmp_path / "restored")
    assert opened(tmp_path / "restored").ask(QUESTION).taught

    other = Office(opened(tmp_path / "other"), office.folder)
    other.write({})
    done = other.teaching.restore([*lines, *lines, {"question": "Why?"}, None])
    assert [reason[:7] for reason in done.failed] == ["Line 5:", "Line 6:"]
    assert other.served() and len(other.teaching.export()) == 2


def test_a_doubt_names_the_nearest_owner_or_else_the_contact(office, opened, home):
    app = opened(home, contact="hr@acme.example", sure_threshold=1)
    assert app.ask("How much is refunded for a taxi?").contact == "Dee in Finance"
    assert app.ask("How many days do I get to move house?").contact == "hr@acme.example"
    refused = app.ask("Which orchids bloom in May?", filters=Filters(source="travel.md"))
    assert (refused.outcome, refused.contact) == ("refused", "Dee in Finance")
    assert app.ask("Hello!").contact is None
    assert office.app.ask("How much is refunded for a taxi?").contact is None
