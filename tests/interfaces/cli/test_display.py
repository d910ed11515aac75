import sys

import pytest

from postilla.interfaces.cli.display import show_answer, show_quotes, show_stored
from postilla.types import Quoted
from tests.conftest import write_files
from tests.interfaces import answers
from tests.interfaces.answers import DOUBT, FORM, REFUSAL, TAXIS, TRAINS, WARNING

FORM_LINE = f"expense form: {FORM.url}"


@pytest.fixture
def shown(capsys, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)

    def show(answer, tty=False):
        monkeypatch.setattr(sys.stdout, "isatty", lambda: tty)
        show_answer([Quoted(answer.answer), answer])
        return capsys.readouterr().out.splitlines()

    return show


def test_passages_have_plain_headings_and_sources_their_links(shown):
    assert shown(answers.UNSURE) == [
        *(DOUBT, "", "Travel policy > Taxis", f"{TAXIS} [doc-1]", ""),
        *("Travel policy > Trains", f"{TRAINS} [doc-2]", ""),
        *("Hotel rates", "City | Limit", "…", "Turin | 140 euros [doc-3]", "", "Sources"),
        *("  [doc-1] travel.md · Taxis", f"      {FORM_LINE}"),
        *("  [doc-2] travel.md · Trains", "      travel desk: mailto:travel@acme.example"),
        "  [doc-3] hotel.md",
    ]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (
            answers.SURE,
            [
                "Taxis are refunded up to \x1b[1m60 euros\x1b[22m a journey. "
                "Use the expense \x1b[1mform\x1b[22m. [doc-1]"
            ],
        ),
        (
            answers.CONFLICT,
            [
                f"\x1b[35m{WARNING}\x1b[39m",
                "\x1b[1mTravel policy > Taxis\x1b[22m",
                "\x1b[1mSales\x1b[22m",
            ],
        ),
        (
            answers.SEVERAL,
            [
                "\x1b[1mAre taxis refunded?\x1b[22m",
                "\x1b[1mAnd ferries?\x1b[22m",
                f"\x1b[33m{DOUBT}\x1b[39m",
                "\x1b[1mTravel policy > Trains\x1b[22m",
                "\x1b[1mDo llamas hum?\x1b[22m",
                f"\x1b[33m{REFUSAL}\x1b[39m",
            ],
        ),
        (answers.REFUSED, [f"\x1b[31m{REFUSAL}\x1b[39m"]),
        (answers.CHAT, []),
    ],
    ids=["sure", "conflict", "several", "refused", "chat"],
)
def test_a_terminal_gets_bold_and_a_colour_for_each_outcome(shown, answer, expected):
    assert [line for line in shown(answer, tty=True) if "\x1b" in line] == expected


def test_no_color_is_respected(shown, monkeypatch):
    assert shown(answers.UNSURE, tty=True)[0] == f"\x1b[33m{DOUBT}\x1b[39m"
    monkeypatch.setenv("NO_COLOR", "1")
    assert shown(answers.UNSURE, tty=True) == shown(answers.UNSURE)


def test_a_documents_own_hashes_are_no_heading(shown):
    assert shown(answers.HASHES, tty=True)[0] == "### Like this"


def test_a_written_answer_is_printed_as_it_arrives(capsys):
    def pieces():
        yield "Send the expense form [doc-1]."
        assert capsys.readouterr().out == "Send the expense form [doc-1]."
        yield answers.WRITTEN

    show_answer(pieces())
    assert capsys.readouterr().out.splitlines()[-2:] == [f"      “{TAXIS}”", f"      {FORM_LINE}"]


def test_an_earlier_turn_and_its_quotes_look_the_same(shown, capsys):
    first = shown(answers.CONFLICT)
    show_stored(answers.CONFLICT)
    assert capsys.readouterr().out.splitlines() == ["> Quanto è rimborsato il taxi?", *first]
    assert "Fonti" in first
    show_quotes(answers.SURE)
    assert capsys.readouterr().out == f"[doc-1] travel.md · Taxis\n    “{TAXIS}”\n    {FORM_LINE}\n"


def test_the_commands_list_a_real_documents_links(cli, policies):
    text = "Bicycles are booked on the [bike form](https://hr.example/b) or at https://b.example/."
    cli("ingest", write_files(policies, {"bikes.md": text}))
    links = "\n      bike form: https://hr.example/b\n      https://b.example/\n"

    assert links in cli("search", "bicycles", "-k", 1).out
    assert links in cli("ask", "Where are bicycles booked?", "--conversation", "c").out
    assert links in cli("conversations", "show", "c").out
