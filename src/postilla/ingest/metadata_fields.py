"""The names that metadata goes by, in a table's header and in front matter."""

import difflib
import re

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
ACCESS_FIELDS = ("tenant", "groups")
# A column with one of these words was probably meant to restrict access, so it is never ignored.
_ACCESS_WORDS = {
    "tenant": re.compile(r"\btenants?\b"),
    "groups": re.compile(
        r"\b(groups?|grupp[io]|access|accesso|acl|permissions?|permessi|visibility|visibilità)\b"
    ),
}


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
