"""Settles a document's title, dates and audience from the places that can state them."""

import difflib
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from postilla.errors import UnreadableFileError, UsageError
from postilla.text.dates import DateOrder, leading_date, parse_date
from postilla.types import Block, Reading

_Value = str | list[str]

# The names that each field goes by, in a table's header and in front matter.
_ALIASES = {
    "source": "file, filename, file name, path, file path, source file, document, "
    "documento, nome file, percorso, sorgente",
    "title": "titolo, document title, titolo documento",
    "date": "data, document date, data documento, issue date, data di emissione",
    "effective": "effective date, effective from, effective on, date effective, valid from, "
    "in force from, start date, decorrenza, data di decorrenza, data decorrenza, in vigore dal, "
    "entrata in vigore, data di entrata in vigore, valido dal, valida dal",
    "expires": "expiry, expiry date, expires on, expires at, expiration, expiration date, "
    "valid until, valid to, effective until, effective to, end date, scadenza, data di scadenza, "
    "data scadenza, scade il, valido fino al, valida fino al, in vigore fino al",
    "supersedes": "replaces, sostituisce, annulla e sostituisce",
    "tenant": "",
    "groups": "group, access groups, access group, allowed groups, gruppi, gruppo, "
    "gruppi di accesso",
    "language": "lang, lingua",
    "owner": "policy owner, document owner, responsabile, referente",
}
_FIELDS = {
    alias: field
    for field, aliases in _ALIASES.items()
    for alias in (field, *aliases.split(", "))
    if alias
}
_ACCESS_FIELDS = ("tenant", "groups")
# A column with one of these words was probably meant to restrict access, so it is never ignored.
_ACCESS_WORDS = {
    "tenant": re.compile(r"\btenants?\b"),
    "groups": re.compile(
        r"\b(groups?|grupp[io]|access|accesso|acl|permissions?|permessi|visibility|visibilità)\b"
    ),
}

_NOTHING = re.compile(
    r"|[-–—~]|n/?[ad]|n\.[ad]\.?|none|null|nothing|never|not applicable|indefinite(ly)?"
    r"|nessun[oa]?|mai|niente",
    re.IGNORECASE,
)
_LONGEST_OWNER = 200  # characters
_FILE_NAME = re.compile(r".+\.[A-Za-z][A-Za-z0-9]{1,7}")
_LANGUAGES = {
    **dict.fromkeys(("english", "inglese", "eng"), "en"),
    **dict.fromkeys(("italian", "italiano", "ita"), "it"),
}

# For the fields that a document's opening lines state.
_TOP_CHARACTERS = 2000
_LABELS = {
    "effective": r"effective(?: date| from| as of| as from| on)?|date effective"
    r"|(?:valid|in force) (?:from|since)|(?:data (?:di )?)?(?:decorrenza|entrata in vigore)"
    r"|(?:in vigore|valid[oa]) (?:a partire )?dal(?:l['’])?",
    "expires": r"expires(?: on)?|expir(?:y|ation)(?: date)?"
    r"|(?:valid|effective|in force) (?:until|through|to)|(?:data (?:di )?)?scadenza|scade il"
    r"|(?:in vigore|valid[oa]) fino al(?:l['’])?",
    "supersedes": r"super[sc]edes|replaces|(?:annulla e )?sostituisce",
    "date": r"(?:issue |document )?date(?: of issue)?|last updated|data(?: di emissione)?"
    r"|ultimo aggiornamento",
}
_OTHER_LABELS = (
    r"(?:(?:policy|document) (?-i:(?=[a-z])))?(?:owner|version|reference|status|code|number)|author"
    r"|approved(?: by| on)?|applies to|(?:next )?review(?: date)?|contact|classification"
    r"|versione|revisione|responsabile|approvat[oa] da|codice|autore|destinatari"
)
_ANY_LABEL = "|".join(f"(?P<{field}>{pattern})" for field, pattern in _LABELS.items())
# The look-ahead makes a short label give way to a longer one: "Effective" to "Effective until".
_LABEL = re.compile(
    rf"\b(?:{_ANY_LABEL})(?:(?P<mark> ?[:|] ?)|(?: [-–—])? ?(?=\d)| (?=(?P<word>[^\W\d]+\.? \d)))",
    re.IGNORECASE,
)
_NEXT_LABEL = re.compile(
    rf"\s(?:(?:{'|'.join(_LABELS.values())}|{_OTHER_LABELS}) ?:"
    rf"|(?-i:(?=[A-Z]))(?:{_LABELS['effective']}|{_LABELS['expires']}) ?\d)|\s?[|·•]",
    re.IGNORECASE,
)
_OWNER = re.compile(
    r"(?:^|[|·•;] ?|\d )(?:(?:policy |document )?owner|responsabile|referente) ?: ?(.+)",
    re.IGNORECASE,
)
_OWNER_WORDS = 12  # more is a definition of the role, and names nobody
_SEPARATED = re.compile(r"(?:[|·•;(]|\s[-–—/])$")
# "Previous Effective Date" and "Review Date" are other dates than the document's own.
_QUALIFIED = re.compile(
    r"\b(?:previous|prior|original|former|old|next|last|review|revision|approval|due|start|end"
    r"|superseded|proposed)$",
    re.IGNORECASE,
)
_UNTIL = re.compile(r" (?:to|until|through|(?:fino )?al(?:l['’])?|[-–—]) ?", re.IGNORECASE)
_FIELD_ENDS = re.compile(r"\.?$|[.,]? ?[|·•;()]|\.? [-–—/] |[.,]? [A-Z]")


@dataclass(frozen=True, slots=True)
class Described:
    """What a file and its table row say about it. None means not stated; dates are ISO."""

    title: str
    date: str | None = None
    effective: str | None = None
    expires: str | None = None
    supersedes: tuple[str, ...] = ()
    tenant: str | None = None
    groups: tuple[str, ...] | None = None
    language: str | None = None
    owner: str | None = None
    warnings: tuple[str, ...] = ()
    undated: bool = False  # `effective` or `expires` is stated, but cannot be read


def describe(
    reading: Reading, source: str, row: Mapping[str, str], date_order: DateOrder | None
) -> Described:
    """Takes each field from the table row, else the front matter, else the opening lines.

    Raises UnreadableFileError when the front matter leaves the audience in doubt.
    """
    warnings: list[str] = []
    stated: dict[str, _Value] = {
        **_stated_fields(reading.blocks),
        **_front_matter(reading.metadata, warnings),
        **{field: cell for field, cell in row.items() if cell.strip()},
    }
    date, effective, expires = (
        _day(field, _text(stated.get(field, "")), date_order, warnings)
        for field in ("date", "effective", "expires")
    )
    if effective and expires and expires < effective:
        warnings.append(
            f"It expires ({expires}) before it takes effect ({effective}), "
            "so it is never in force; correct one of the dates."
        )
    unread = {
        field
        for field, day in (("effective", effective), ("expires", expires))
        if not day and not _NOTHING.fullmatch(_text(stated.get(field, "")))
    }
    supersedes = _superseded(stated.get("supersedes", ""))
    if supersedes and "effective" in unread:
        supersedes = ()
        warnings.append("Until its effective date can be read, it supersedes nothing.")
    return Described(
        title=_text(stated.get("title", "")) or _own_title(reading, source),
        date=date or effective,
        effective=effective,
        expires=expires,
        supersedes=supersedes,
        tenant=_tenant(stated.get("tenant", "")),
        groups=_groups(stated["groups"]) if "groups" in stated else None,
        language=_language(_text(stated.get("language", "")), warnings),
        owner=_owner(_text(stated.get("owner", ""))),
        warnings=tuple(warnings),
        undated=bool(unread),
    )


def field_named(name: str) -> str | None:
    """The field that a column or key stands for."""
    return _FIELDS.get(_plain(name))


def field_resembling(name: str) -> str | None:
    """The field that an unknown column or key was probably meant to be."""
    plain = _plain(name)
    # A missed owner does no harm, so a column such as "Owned" is no reason to stop.
    telling = (alias for alias, field in _FIELDS.items() if field != "owner")
    alike = [alias for alias in telling if abs(len(alias) - len(plain)) <= 1]
    if close := difflib.get_close_matches(plain, alike, n=1, cutoff=0.8):
        return _FIELDS[close[0]]
    return next((field for field, words in _ACCESS_WORDS.items() if words.search(plain)), None)


def _plain(name: str) -> str:
    # A hint in brackets, as in "Effective (YYYY-MM-DD)", is no part of the name.
    name = re.sub(r"\([^()]*\)", "", name.casefold())
    return " ".join(re.findall(r"[^\W_]+", name))


def _front_matter(metadata: Mapping[str, _Value], warnings: list[str]) -> dict[str, _Value]:
    fields: dict[str, _Value] = {}
    for key, value in metadata.items():
        if not _text(value):
            continue
        field = field_named(key)
        if field is None:
            meant = field_resembling(key)
            if meant in _ACCESS_FIELDS:
                raise UnreadableFileError(
                    f"The key {key!r} may mean {meant!r}, which limits who sees it; rename it."
                )
            if meant in ("effective", "expires", "supersedes"):
                warnings.append(f"The key {key!r} was ignored; if it means {meant!r}, rename it.")
        elif fields.setdefault(field, value) != value and field in _ACCESS_FIELDS:
            raise UnreadableFileError(f"The front matter gives {field!r} twice; keep one.")
    return fields


def _text(value: _Value) -> str:
    joined = value if isinstance(value, str) else ", ".join(value)
    return " ".join(unicodedata.normalize("NFC", joined).split())


def _split(value: _Value, separators: str) -> tuple[str, ...]:
    items = re.split(separators, value) if isinstance(value, str) else value
    return tuple(dict.fromkeys(filter(None, map(_text, items))))


def _own_title(reading: Reading, source: str) -> str:
    if title := _text(reading.title or ""):
        return title
    if reading.blocks and reading.blocks[0].kind == "heading" and reading.blocks[0].text.strip():
        return _text(reading.blocks[0].text)
    # A hyphen between digits belongs to a date or a range.
    words = _text(re.sub(r"_|(?<!\d)-|-(?!\d)", " ", PurePosixPath(source).stem)) or source
    return words[:1].upper() + words[1:]


def _day(field: str, written: str, order: DateOrder | None, warnings: list[str]) -> str | None:
    if _NOTHING.fullmatch(written):
        return None
    try:
        return parse_date(written, order).isoformat()
    except UsageError as error:
        warnings.append(f"{field!r} was left unset: {error}")
        return None


def _superseded(value: _Value) -> tuple[str, ...]:
    names: list[str] = []
    for item in _split(value, r"[;|\n]"):
        # A title may hold a comma, so only a list of file names is split at one.
        parts = _split(item, ",")
        names += parts if all(map(_FILE_NAME.fullmatch, parts)) else [item]
    tidy = (name.replace("\\", "/").removeprefix("./") for name in names)
    return tuple(dict.fromkeys(name for name in tidy if not _NOTHING.fullmatch(name)))


def _tenant(value: _Value) -> str | None:
    names = _split(value, r"[,;|\n]")
    if len(names) > 1:
        raise UnreadableFileError(f"A file has one tenant, not {_text(value)!r}; keep one.")
    return names[0] if names else None


def _groups(value: _Value) -> tuple[str, ...] | None:
    # An empty value states nothing: it must not undo a restriction made elsewhere.
    return _split(value, r"[,;|\n]") or None


def _owner(written: str) -> str | None:
    return None if _NOTHING.fullmatch(written) else written[:_LONGEST_OWNER]


def _language(written: str, warnings: list[str]) -> str | None:
    code = re.split(r"[-_ ]", written.casefold())[0]
    code = _LANGUAGES.get(code, code)
    if re.fullmatch(r"[a-z]{2}", code):
        return code
    if written:
        warnings.append(f"The language {written[:40]!r} was ignored; use a code such as en or it.")
    return None


def _stated_fields(blocks: Sequence[Block]) -> dict[str, str]:
    """The fields that lines such as "Effective date: 1 March 2026" state near a document's top.

    It gives the first date, effective, expires, supersedes and owner, as written. A false match
    could take a policy out of force, so a label inside a sentence never counts.
    """
    found: dict[str, str] = {}
    for line in _top_lines(blocks):
        for field, value in _fields_in(line):
            found.setdefault(field, value)
        if named := _OWNER.search(line):
            owner = _NEXT_LABEL.split(f" {named[1]}", maxsplit=1)[0].strip(" ,;-–—")
            if 0 < len(owner.split()) <= _OWNER_WORDS and not owner.endswith("."):
                found.setdefault("owner", owner)
    return found


def _top_lines(blocks: Sequence[Block]) -> Iterator[str]:
    used = 0
    for index, block in enumerate(blocks):
        if used > _TOP_CHARACTERS:
            return
        used += len(block.text)
        if block.kind == "code":
            continue
        following = [later.kind for later in blocks[index + 1 : index + 3]]
        if block.kind == "header" and following[:1] == ["row"] and following[1:] != ["row"]:
            # A table of one row describes the document. A longer one is a history or a price list,
            # and is not read for dates.
            names, values = (_tidy(b.text).split("|") for b in blocks[index : index + 2])
            for name, value in zip(names, values, strict=False):
                if leading_date(value.strip()):
                    yield f"{name.strip()}: {value.strip()}"
        yield from map(_tidy, block.text[:_TOP_CHARACTERS].splitlines())


def _tidy(line: str) -> str:
    line = re.sub(r"\*+|(?<!\w)_+|_+(?!\w)", "", line.replace("\t", " | "))
    return " ".join(line.split()).strip("|>#•- ").replace(": |", ":")


def _fields_in(line: str) -> Iterator[tuple[str, str]]:
    listing = False  # whether an earlier field showed the line to be a list of fields
    for match in _LABEL.finditer(line):
        field = next(name for name in _LABELS if match[name])
        before, after = line[: match.start()].rstrip(), line[match.end() :]
        if not _opens_field(match, before, listing):
            continue
        value = _NEXT_LABEL.split(f" {after}", maxsplit=1)[0].strip()
        if field == "supersedes":
            if match["mark"] and not (match["mark"].strip() == "|" and _is_label(value)):
                listing = True
                yield field, value.rstrip(".,; -–—")
        elif written := leading_date(after):
            rest = after[len(written) :]
            until = _UNTIL.match(rest) if field == "effective" else None
            end = leading_date(rest[until.end() :]) if until else None
            if until and end:
                rest = rest[until.end() + len(end) :]
            if match["mark"] or _FIELD_ENDS.match(rest) or _LABEL.match(rest.lstrip(", ")):
                listing = True
                yield field, written
                if end:
                    yield "expires", end
        elif match["mark"] and field != "date" and re.search(r"\d{4}|\d[/.]\d", value):
            yield field, value  # meant as a date, so `describe` warns that it is unreadable


def _opens_field(match: re.Match[str], before: str, listing: bool) -> bool:
    if not before:
        # A line's first word counts only with a colon or a capital: wrapped prose can put any word
        # there.
        return bool(match["mark"]) or match[0][0].isupper()
    if _QUALIFIED.search(before):
        return False
    if listing and before[-1] in "0123456789,;|·•":
        return True
    if not listing and (len(before.split()) > 30 or re.search(r"[a-z]{4}[.!?](?: |$)", before)):
        return False
    capital = match[0][0].isupper()
    if _SEPARATED.search(before):
        return capital
    if match["date"]:
        return capital and before[-1].isdigit()
    # Fields whose line breaks were lost: "Owner: People Team Effective date: 1 March 2026".
    return capital and (listing or ":" in before or before[-1].isdigit() or _is_opening(match))


def _is_opening(match: re.Match[str]) -> bool:
    """Whether a label is unambiguous enough to count straight after a title on the same line."""
    return bool(match["effective"] or match["supersedes"]) and bool(match["mark"])


def _is_label(text: str) -> bool:
    pattern = "|".join((*_LABELS.values(), _OTHER_LABELS))
    return re.fullmatch(pattern, text, re.IGNORECASE) is not None
