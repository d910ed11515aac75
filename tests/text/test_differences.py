import pytest

from postilla.ingest.layout import lay_out
from postilla.text.differences import differences, sentences_of
from postilla.types import Block


def read(text):
    kinds = {"#": "heading", "|": "row"}
    blocks = [
        Block(kinds.get(line[0], "paragraph"), line.lstrip("#| "), 1) for line in text.split("\n")
    ]
    return sentences_of(*lay_out(blocks, "Policy"))


def compared(old, new, language="en"):
    return differences(read(old), read(new), language)


def test_a_heading_is_not_a_rewording_of_a_sentence():
    found = compared("Night trains are not refunded.", "# Night trains")
    assert [one.kind for one in found] == ["removed", "added"]


def test_figures_come_first_and_unchanged_sentences_are_left_out():
    found = compared(
        "Ask your manager first. Receipts are kept. Tips are refunded. Taxis cost up to 60 euros.",
        "Ask your director first. Receipts are kept. Taxis cost up to 75 euros. Book trains early.",
    )
    assert [one.kind for one in found] == ["figure", "reworded", "removed", "added"]
    assert found[0].figures == (("60 euros", "75 euros"),)
    assert [found[1].old[a:b] for a, b in found[1].old_marks] == ["manager"]
    assert [found[1].new[a:b] for a, b in found[1].new_marks] == ["director"]


@pytest.mark.parametrize(
    ("old", "new", "language", "changed"),
    [
        ("Leave is thirty days.", "Leave is 30 days.", "en", ()),
        ("Notice is 2 weeks.", "Notice is 2 months.", "en", (("2 weeks", "2 months"),)),
        ("Il limite è 1.200 euro.", "Il limite è 900 euro.", "it", (("1.200 euro", "900 euro"),)),
        ("|Turin | 140 | 160", "|Turin | 160 | 140", "en", (("140", "160"), ("160", "140"))),
        ("Meals are refunded.", "Meals are refunded up to €20.", "en", ((None, "€20"),)),
        ("4.1 Badges are worn.", "4.2 Badges are always worn.", "en", ()),
    ],
)
def test_a_figure_changes_with_its_value_and_not_its_spelling(old, new, language, changed):
    (found,) = compared(old, new, language)
    assert (found.kind, found.figures) == ("figure" if changed else "reworded", changed)


def test_moving_renumbering_and_typography_are_no_change():
    old = "1. Badges are worn.\n2. Guests don't park here."
    assert not compared(old, "1. Guests don’t park  here.\n2. Badges are worn.")
    renamed = compared("# Rules\nBadges are worn.", "# House rules\nBadges are worn.")
    assert [(one.old, one.new) for one in renamed] == [("Rules", "House rules")]


def test_two_sections_that_swap_their_rules_have_both_changed():
    found = compared(
        "# Turin\nLeave is 26 days.\n# Lyon\nLeave is 30 days.",
        "# Turin\nLeave is 30 days.\n# Lyon\nLeave is 26 days.",
    )
    assert [(one.section, *one.figures[0]) for one in found] == [
        ("Turin", "26 days", "30 days"),
        ("Lyon", "30 days", "26 days"),
    ]
