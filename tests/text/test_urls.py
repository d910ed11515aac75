import pytest

from postilla.text.urls import safe_url, written_urls


@pytest.mark.parametrize(
    ("target", "url"),
    [
        ("https://hr.example/a?b=1&c=%20#d", "https://hr.example/a?b=1&c=%20#d"),
        (" HTTP://Intranet:8080/Città ", "http://Intranet:8080/Città"),
        ("https://hr.example/Shared Files/a.pdf", "https://hr.example/Shared%20Files/a.pdf"),
        ("https://hr.example/long\r\n\tname", "https://hr.example/longname"),
        ('https://hr.example/"><b', "https://hr.example/%22%3E%3Cb"),
        ("mailto:hr@hr.example?subject=My leave", "mailto:hr@hr.example?subject=My%20leave"),
    ],
)
def test_addresses_are_made_safe(target, url):
    assert safe_url(target) == url


@pytest.mark.parametrize(
    "target",
    [
        *(None, "", "#top", "forms/a.pdf", "/forms", "//hr.example", "www.hr.example"),
        *("javascript:alert(1)", "java\nscript:alert(1)", "data:text/html,a", "file:///a.pdf"),
        *("ftp://hr.example", "tel:123", "https:", "https:///a", "https://{{host}}/a", "mailto:"),
        *("https://hr .example", "https://hr.example@other.example", "https://a.example\\@b"),
        *("https://hr.example/\x1b[2J", "https://hr.example/\u202efdp", "https://a.example/\0"),
        *("https://hr.example/a\u2028b", "https://hr.example/\udc80", "https://a/" + "a" * 4000),
    ],
    ids=lambda target: ascii(target)[:40],
)
def test_others_are_refused(target):
    assert safe_url(target) is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("See https://a.example/x. Or http://b.example!", "https://a.example/x http://b.example"),
        ("(see https://a.example/Leave_(UK)).", "https://a.example/Leave_(UK)"),
        ("<https://a.example> | “mailto:hr@a.example”", "https://a.example mailto:hr@a.example"),
        ("[https://a.example](https://b.example)", "https://a.example https://b.example"),
        ("Addresses start with https:// or mailto:, not xhttp://a.example.", ""),
    ],
)
def test_written_addresses_leave_the_sentence_its_punctuation(text, expected):
    found = list(written_urls(text))
    assert [text[a.start : a.end] for a in found] == [a.url for a in found] == expected.split()
