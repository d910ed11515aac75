from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from postilla.errors import NotFoundError, UsageError
from postilla.memory.extract import Candidate
from postilla.memory.values import now
from postilla.models.suite import Models
from postilla.service.people import People
from postilla.types import Asker
from tests.memory.turns import ANN, contents, facts_for

LEAVE = "How much leave do I get?"


@pytest.fixture
def memory(people):
    return people.memory(ANN, "hr")


def test_a_contradiction_supersedes_and_keeps_both_versions(memory):
    old = memory.add("I work in Turin", source="form")
    new = memory.add("I moved to Lyon")
    assert memory.list() == [new]
    assert memory.list(everything=True)[0] == replace(
        old, status="superseded", superseded_by=new.id
    )


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("I speak Italian", "I also speak French"),
        ("I speak Italian", "I now speak French"),
        ("I work in Turin", "I live in Asti"),
        ("I work in Turin", "My wife works in Paris"),
        ("I am an employee", "I am on a fixed-term contract"),
        ("I have a company car", "I now have a company phone"),
        ("I manage Bob", "Bob manages me"),
        ("I work in Turin", "I don't work in Milan"),
    ],
)
def test_a_further_fact_replaces_nothing(memory, first, second):
    memory.add(first), memory.add(second)
    assert contents(memory.list()) == [first, second]


def test_a_move_keeps_the_rest_of_the_old_record(memory):
    memory.add("I am a part-time employee in Turin")
    memory.add("I moved to Lyon")
    assert contents(memory.list()) == ["I moved to Lyon", "I am a part-time employee"]
    memory.add("I work full-time")
    assert contents(memory.list()) == ["I moved to Lyon", "I work full-time", "I am an employee"]


def test_duplicates_merge_even_from_many_threads(memory):
    with ThreadPoolExecutor(4) as pool:
        added = list(pool.map(memory.add, ["I work in Turin", "i work in turin."] * 4))
    assert len({record.id for record in added}) == len(memory.list()) == 1
    assert memory.add("I am based in Turin").id == added[0].id


def test_an_inference_changes_nothing_until_confirmed(people, memory):
    memory.add("I work in Turin")
    guess = memory.learn(Candidate("I'm moving to Lyon", inferred=True), "chat").record
    assert facts_for(people, LEAVE) == ["I work in Turin"]
    assert memory.confirm(guess.id).confirmed_at
    assert facts_for(people, LEAVE) == ["I'm moving to Lyon"]


def test_a_sensitive_fact_waits_for_consent(people, memory):
    record = memory.add("I am pregnant")
    question = "I am pregnant, so how long is maternity leave?"
    assert (record.status, record.sensitivity) == ("pending", "sensitive")
    assert facts_for(people, question) == memory.search("pregnant") == []
    memory.confirm(record.id)
    assert facts_for(people, question) == ["I am pregnant"]


def test_secrets_are_refused_on_every_way_in(memory):
    record = memory.add("I work in Turin")
    secret = "My password is hunter2"
    for write in (
        lambda: memory.add(secret, consent=True),
        lambda: memory.correct(record.id, secret),
        lambda: memory.import_records([{"content": secret}], trusted=True),
    ):
        with pytest.raises(UsageError, match="never remembered"):
            write()
    assert memory.list() == [record]


def test_expired_records_are_not_recalled_and_later_erased(open_people, people, memory):
    memory.import_records(
        [
            {"content": "I work in Paris", "expires_at": now(-1)},
            {"content": "I work in Rome", "expires_at": now(-31)},
            {"content": "I have asthma", "status": "pending", "created_at": now(-8)},
        ]
    )
    assert facts_for(people, LEAVE) == memory.search("Paris") == []
    left = open_people().memory(ANN, "hr").list(everything=True)
    assert [(one.content, one.status) for one in left] == [("I work in Paris", "expired")]


def test_recall_is_selective(people, memory):
    for fact in ("I work part-time", "I cycle to work", "I like green tea", "I speak French"):
        memory.add(fact)
    assert facts_for(people, LEAVE) == ["I work part-time"]
    assert "I cycle to work" in facts_for(people, "Is there a bike allowance?")
    assert facts_for(people, "Who approves invoices?") == []


def test_recall_stays_selective_among_many_records(people, memory):
    rows = [{"content": f"I paid for a team lunch in Graz, case {number}"} for number in range(30)]
    memory.import_records([*rows, {"content": "I cycle to work"}])
    assert facts_for(people, "How much annual leave do I get?") == []
    assert facts_for(people, "Can I cycle to the office?") == ["I cycle to work"]


def test_the_question_outranks_memory(people, memory):
    memory.add("I work in Turin")
    assert facts_for(people, f"I moved to Lyon. {LEAVE}") == []


def test_keywords_count_among_two_records(memory):
    memory.add("My locker is ZX-4471"), memory.add("My locker key is ZX-4417")
    assert [memory.search(code, 1)[0].content[-7:] for code in ("ZX-4417", "ZX-4471")] == [
        "ZX-4417",
        "ZX-4471",
    ]


def test_search_sees_another_process_writing(open_people, memory):
    memory.add("I speak French")
    assert len(memory.search("languages")) == 1
    open_people().memory(ANN, "hr").add("I speak German")
    assert len(memory.search("languages")) == 2


def test_vectors_follow_a_change_of_embedder(people, memory, models):
    memory.add("I cycle to work"), memory.add("I have two children")
    memory.search("bike")
    name = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    other = Models(replace(models.names, embedder=name), people.settings, print)
    changed = People(people.settings, people._storage, lambda: other, lambda: None)
    assert contents(changed.memory(ANN, "hr").search("bicicletta", 1)) == ["I cycle to work"]
    assert {row[0] for row in changed.database().rows("SELECT model FROM memory_vectors")} == {name}
    changed.close()


@pytest.mark.parametrize(
    ("asker", "category"),
    [(Asker("bob", admin=True), "hr"), (Asker("ann", "other"), "hr"), (ANN, "travel")],
)
def test_nobody_else_reaches_a_record(people, memory, asker, category):
    record = memory.add("I work in Turin")
    theirs = people.memory(asker, category)
    assert theirs.list() == theirs.search("Turin") == theirs.export() == []
    for act in (theirs.forget, theirs.confirm, lambda id: theirs.correct(id, "I work in Rome")):
        with pytest.raises(NotFoundError):
            act(record.id)
    theirs.import_records([{"id": record.id, "content": "I work in Rome"}])
    assert memory.list() == [record]


def test_shared_scopes(people):
    def of(*identity, **admin):
        return people.memory(Asker(*identity, **admin), "hr")

    member, outsider = of("bob", "default", ("apollo",)), of("eve")
    writer = of("ann", "default", ("apollo",))
    writer.add("The launch is in May", project="apollo")
    writer.add("I have asthma", project="apollo")
    notice = of("root", admin=True).add("The office closes at six", scope="organisation")
    assert contents(member.list()) == ["The launch is in May", notice.content]
    assert outsider.list() == [notice]
    assert of("eve", "other", ("apollo",)).list() == []
    for overreach in (
        lambda: outsider.add("x y", project="apollo"),
        lambda: outsider.add("x y", scope="organisation"),
        lambda: outsider.forget(notice.id),
        lambda: outsider.correct(notice.id, "x y"),
    ):
        with pytest.raises(UsageError):
            overreach()


@pytest.mark.parametrize(
    "row",
    [
        {"user": "bob"},
        {"tenant": "other"},
        {"scope": "organisation"},
        {"project": "apollo"},
        {"content": " "},
        {"status": "fine"},
        {"expires_at": "soon"},
        {"importance": float("nan")},
    ],
)
def test_an_import_with_one_bad_record_adds_none(memory, row):
    with pytest.raises(UsageError, match="Record 2"):
        memory.import_records([{"content": "I speak French"}, {"content": "I cycle"} | row])
    assert memory.list() == []


def test_an_export_restores_exactly_and_only_once(people, memory):
    memory.correct(memory.add("I work in Turin", expires_at="2099-01-01").id, "I work in Lyon")
    memory.add("I have asthma")
    exported = memory.export()
    people.purge(ANN)
    rows = [record.to_dict() for record in exported]
    assert len(memory.import_records(rows)) == 3
    assert memory.import_records(rows) == []
    assert memory.export() == exported


def test_categories_are_managed_by_their_owner(people, memory):
    memory.add("I work in Turin")
    memory.create_category("travel", "Trips")
    assert people.memory(Asker("bob")).categories() == []
    with pytest.raises(UsageError):
        memory.rename_category("hr", "travel")
    memory.rename_category("hr", "people")
    assert [(one.name, one.records) for one in memory.categories()] == [
        ("people", 1),
        ("travel", 0),
    ]
    assert contents(memory.delete_category("people")) == ["I work in Turin"]
    assert [one.name for one in memory.categories()] == ["travel"]
