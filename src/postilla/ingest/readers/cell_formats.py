"""Shows a spreadsheet's value as its number format displays it."""

import datetime as dt
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

_TOKEN = re.compile(
    r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|AM/PM|A/P|General|y+|m+|d+|h+|s+|[#0?]*[.,]?[#0?][#0?,.]*'
    r"(?:E[+-]0+)?|.",
    re.IGNORECASE | re.DOTALL,
)
_CONDITION = re.compile(r"\[([<>=]+)(-?[\d.]+)\]")
_ITALIAN = re.compile(r"\[\$[^\]]*-(0*410|it-IT)\]", re.IGNORECASE)
# Excel shows these in the viewer's regional format, so the unambiguous ISO form is used.
_REGIONAL = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}
_MONTHS = (
    "January February March April May June July August September October November December",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
)
_DAYS = (
    "Monday Tuesday Wednesday Thursday Friday Saturday Sunday",
    "lunedì martedì mercoledì giovedì venerdì sabato domenica",
)
_DAY_ZERO = dt.datetime(1899, 12, 30)
_EXACT = Context(prec=400, rounding=ROUND_HALF_UP)


def displayed(value: object, code: str | None) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    code = code or "General"
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(_REGIONAL.get(code, code)):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    if isinstance(value, str):
        return "" if sections[3:] == [[]] else value  # ";;;" is how a cell is hidden
    is_date = any(token[0] in "ymdhsYMDHS" for token in sections[0])
    if isinstance(value, int | float):
        if not (is_date and 0 <= value < 2_900_000):
            return _number(Decimal(f"{value:.15g}"), sections)
        value = dt.timedelta(days=value)
    if not isinstance(value, dt.date | dt.time | dt.timedelta):
        return str(value)
    return (
        _date(_moment(value), sections[0], bool(_ITALIAN.search(code))) if is_date else str(value)
    )


def _literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    if token[0] in "[*":
        return ""
    return " " if token[0] == "_" else token.strip('"').removeprefix("\\")


def _section(number: Decimal, sections: list[list[str]]) -> tuple[list[str], bool]:
    """The part of the format that applies, and whether it shows the sign by itself."""
    if any(_CONDITION.match(token) for section in sections for token in section):
        for section in sections:
            test = _CONDITION.search("".join(section))
            if not test or "<=>"[1 + int(number.compare(Decimal(test[2])))] in test[1]:
                return section, False
    if number < 0 and len(sections) > 1:
        # Where only a colour marks a negative amount, plain text needs the minus sign.
        return sections[1], any(_literal(token).strip() in ("-", "(") for token in sections[1])
    return sections[2 if number == 0 and len(sections) > 2 else 0], False


def _number(number: Decimal, sections: list[list[str]]) -> str:
    tokens, signed = _section(number, sections)
    sign = "-" if number < 0 and not signed else ""
    number = abs(number) * 100 ** tokens.count("%")
    slots = [i for i, token in enumerate(tokens) if re.match(r"[.,]?[#0?]|(?i:general)|@", token)]
    parts = [_literal(token) for token in tokens]
    if len(slots) == 1:
        parts[slots[0]] = _digits(number, tokens[slots[0]])
    elif slots and "/" in tokens:
        whole, part = divmod(Fraction(number).limit_denominator(1000), 1)
        return f"{sign}{whole or ''} {part or ''}".strip() or "0"
    elif slots and any("." in tokens[slot] for slot in slots):
        return sign + _digits(number, "General") + "%" * ("%" in tokens)
    elif slots:  # a telephone number or a code, filled from the right
        digits = str(round(number))
        for slot in reversed(slots):
            cut = 0 if slot == slots[0] else max(0, len(digits) - len(tokens[slot]))
            digits, parts[slot] = digits[:cut], digits[cut:].zfill(tokens[slot].count("0"))
    return sign + "".join(parts).strip()


def _digits(number: Decimal, pattern: str) -> str:
    if pattern[0] in "Gg@":
        return f"{Decimal(f'{number:.15g}' if number >= 1e9 else f'{number:.10g}').normalize():f}"
    pattern, scientific, _ = pattern.upper().partition("E")
    number /= 1000 ** (len(pattern) - len(pattern.rstrip(",")))
    whole, _, places = pattern.rstrip(",").partition(".")
    if scientific:
        return f"{float(number):.{len(places)}E}"
    if not number and "0" not in pattern:
        return ""
    rounded = number.quantize(Decimal(10) ** -len(places), context=_EXACT)
    left, _, right = format(rounded, ",f" if "," in whole else "f").partition(".")
    right = right.rstrip("0").ljust(places.count("0"), "0")
    return left.zfill(whole.count("0")) + (f".{right}" if right else "")


def _moment(value: dt.date | dt.time | dt.timedelta) -> dt.datetime:
    if isinstance(value, dt.timedelta):
        moment = _DAY_ZERO + value
    elif isinstance(value, dt.time):
        moment = dt.datetime.combine(_DAY_ZERO, value)
    else:
        moment = value if isinstance(value, dt.datetime) else dt.datetime.combine(value, dt.time())
    return (moment + dt.timedelta(seconds=0.5)).replace(microsecond=0, tzinfo=None)


def _date(moment: dt.datetime, tokens: list[str], italian: bool) -> str:
    codes = [token.lower() for token in tokens]
    twelve = "am/pm" in codes or "a/p" in codes
    month, day = (
        _MONTHS[italian].split()[moment.month - 1],
        _DAYS[italian].split()[moment.weekday()],
    )
    seconds = int((moment - _DAY_ZERO).total_seconds())
    words = {"mmm": month[:3], "mmmm": month, "mmmmm": month[0], "ddd": day[:3], "dddd": day}
    words |= dict.fromkeys(("am/pm", "a/p"), "PM" if moment.hour > 11 else "AM")
    words |= {
        f"[{unit * n}]": str(seconds // size)
        for unit, size in (("h", 3600), ("m", 60), ("s", 1))
        for n in (1, 2)
    }
    hour = (moment.hour % 12 or 12) if twelve else moment.hour
    numbers = {"d": moment.day, "h": hour, "s": moment.second}
    units = [
        (i, code.strip("[")[0]) for i, code in enumerate(codes) if re.match(r"[ymdhs]|\[h+\]", code)
    ]
    parts = []
    for index, (token, code) in enumerate(zip(tokens, codes, strict=True)):
        if code in words:
            parts.append(words[code])
        elif code[0] == "y":
            parts.append(str(moment.year) if len(code) > 2 else f"{moment.year % 100:02}")
        elif code[0] in "mdhs":
            before = [unit for i, unit in units if i < index][-1:]
            after = [unit for i, unit in units if i > index][:1]
            m = moment.minute if before == ["h"] or after == ["s"] else moment.month
            parts.append(str(numbers.get(code[0], m)).zfill(min(len(code), 2)))
        else:
            parts.append(_literal(token))
    return "".join(parts)
