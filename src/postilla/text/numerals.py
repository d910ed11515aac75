"""Numbers in digits and in words, English and Italian."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal


def _counted(names: str, first: int, step: int = 1) -> dict[str, int]:
    return {name: first + step * index for index, name in enumerate(names.split())}


_ENGLISH = (
    _counted("zero one two three four five six seven eight nine ten eleven twelve thirteen", 0)
    | _counted("fourteen fifteen sixteen seventeen eighteen nineteen", 14)
    | _counted("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
    | {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
)
_ITALIAN = (
    _counted("zero uno due tre quattro cinque sei sette otto nove dieci undici dodici tredici", 0)
    | _counted("quattordici quindici sedici diciassette diciotto diciannove", 14)
    | _counted("venti trenta quaranta cinquanta sessanta settanta ottanta novanta", 20, 10)
    | {"tré": 3, "trè": 3, "cento": 100, "mille": 10**3, "mila": 10**3}
    | {"milione": 10**6, "milioni": 10**6, "miliardo": 10**9, "miliardi": 10**9}
)
# Before "uno" and "otto" the tens drop their last vowel: ventuno, trentotto, centottanta.
_ELIDED = {name[:-1]: value for name, value in _ITALIAN.items() if 20 <= value <= 100}
_ITALIAN_PART = re.compile(
    "|".join(
        [rf"{stem}(?=un|ott)" for stem in _ELIDED]
        + sorted(_ITALIAN, key=len, reverse=True)
        + ["(?<=t)una?$"]
    )
)
_ORDINALS = {
    "en": _counted("first second third fourth fifth sixth seventh eighth ninth tenth", 1)
    | _counted("eleventh twelfth thirteenth fourteenth fifteenth sixteenth seventeenth", 11)
    | {"eighteenth": 18, "nineteenth": 19, "twentieth": 20, "thirtieth": 30},
    "it": {
        stem + ending: value
        for stem, value in (
            _counted("prim second terz quart quint sest settim ottav non decim undicesim", 1)
            | {"dodicesim": 12, "quindicesim": 15, "ventesim": 20, "trentesim": 30}
        ).items()
        for ending in "oa"
    },
}
_SCALES = {name: value for name, value in (_ENGLISH | _ITALIAN).items() if value >= 1000}
_SCALES |= {"k": 10**3, "bn": 10**9, "mln": 10**6, "mld": 10**9}
_FRACTIONS = {"½": Decimal("0.5"), "¼": Decimal("0.25"), "¾": Decimal("0.75")}

_TOKEN = re.compile(
    r"(?P<digits>(?:(?<![\w.])|(?<=[^\W\d]\.)|(?<=\bEUR|\bUSD|\bGBP|\bCHF))"
    r"(?:\d{1,3}(?:[ \xa0\u202f](?=0)\d{3}(?!\d)|[\xa0\u202f'’]\d{3}(?!\d))+(?:[.,]\d+)?"
    r"|\d+(?:[.,]\d+)*|(?<![^\s~($])\.\d+)(?: ?[½¼¾])?|[½¼¾])"
    r"(?P<ordinal>(?:st|nd|rd|th)\b|[°ºª](?![CF]))?"
    r"|(?<!\w)(?P<word>[^\W\d_½¼¾]+)"
)
_SCALE = re.compile(rf"\s?({'|'.join(_SCALES)})\b", re.IGNORECASE)
_NEXT_WORD = re.compile(r"(?:\s+(and|e)\s+|[ \xa0-])([^\W\d_]+)", re.IGNORECASE)
_AND_A_HALF = re.compile(r"[ -](?:and[ -]a[ -]half|e mezz[oa])\b", re.IGNORECASE)
_MAX_DIGITS = 30


@dataclass(frozen=True, slots=True)
class Numeral:
    value: Decimal | str  # a string for digits that are no quantity, as in clause 4.2.1
    start: int
    end: int
    spelled: bool = False
    ordinal: bool = False


def numerals(text: str, language: str) -> Iterator[Numeral]:
    position = 0
    while token := _TOKEN.search(text, position):
        found = _in_digits(token, language) if token["digits"] else _in_words(token, language)
        position = found.end if found else token.end()
        if found:
            yield found


def _in_digits(token: re.Match[str], language: str) -> Numeral:
    digits, end = token["digits"], token.end()
    fraction = _FRACTIONS.get(digits[-1], Decimal(0))
    value = _decimal(re.sub(r"^\.", "0.", re.sub(r"[^\d.,]", "", digits)) or "0", language)
    if value is None:
        return Numeral(digits, token.start(), end)
    value += fraction
    if scale := _SCALE.match(token.string, end):
        value, end = value * _SCALES.get(scale[1].casefold(), 1), scale.end()
    elif half := _AND_A_HALF.match(token.string, end):
        value, end = value + _FRACTIONS["½"], half.end()
    return Numeral(value, token.start(), end, ordinal=bool(token["ordinal"]))


def _decimal(digits: str, language: str) -> Decimal | None:
    """The value. The language decides only where a mark could mean either, as in 1.350."""
    if len(digits) > _MAX_DIGITS:
        return None
    for group, point in (",.", ".,") if language == "en" else (".,", ",."):
        grouped = rf"[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+"
        if re.fullmatch(rf"(?:{grouped}|\d+)(?:[{point}]\d+)?", digits):
            return Decimal(digits.replace(group, "").replace(point, "."))
    return None


def _in_words(token: re.Match[str], language: str) -> Numeral | None:
    text, word, end = token.string, token["word"].lower(), token.end()
    if place := _ORDINALS.get(language, {}).get(word):
        return Numeral(Decimal(place), token.start(), end, spelled=True, ordinal=True)
    if not (parts := _parts(word, language)):
        return None
    while (following := _NEXT_WORD.match(text, end)) and (
        more := _parts(following[2].lower(), language)
    ):
        if not _continues(parts, more[0], joined=bool(following[1])):
            break
        parts, end = parts + more, following.end()
    value = Decimal(_total(parts))
    if half := _AND_A_HALF.match(text, end):
        value, end = value + _FRACTIONS["½"], half.end()
    return Numeral(value, token.start(), end, spelled=True)


def _parts(word: str, language: str) -> list[int]:
    if language == "en":
        return [_ENGLISH[word]] if word in _ENGLISH else []
    if language != "it" or not _ITALIAN_PART.match(word):
        return []
    names = _ITALIAN_PART.findall(word)
    if "".join(names) != word:
        return []
    return [_ITALIAN.get(name, _ELIDED.get(name, 1)) for name in names]


def _continues(parts: list[int], following: int, joined: bool) -> bool:
    """ "Twenty five" and "a hundred and ten" are one number; "two three-day" is two."""
    last = parts[-1]
    if following >= 100 and not joined:
        return last < following or (following == 100 and last > 100)
    if last >= 100:
        return following < last
    return not joined and last >= 20 and 0 < following < 10


def _total(parts: list[int]) -> int:
    total = group = 0
    for part in parts:
        if part >= 1000:
            total, group = total + max(group, 1) * part, 0
        elif part == 100:
            group = max(group, 1) * 100
        else:
            group += part
    return total + group
