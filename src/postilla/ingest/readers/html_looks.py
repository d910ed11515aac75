"""What a browser would make of an element: hidden, struck through, raised, a tick or a box."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from postilla.ingest.readers.cleaning import check_box, symbol
from postilla.ingest.readers.package import Element

_PROPERTIES = (
    "display", "visibility", "mso-hide", "text-decoration", "text-decoration-line",
    "vertical-align", "font-family",
)  # fmt: skip
# A style sheet with none of these changes nothing that is read, and is not parsed.
_MATTERS = re.compile(
    r"line-through|:\s*super|dings|symbol|marlett|display\s*:\s*none|visibility\s*:\s*hidden"
    r"|mso-hide|content\s*:\s*.(\\2[67]|[✓✔✅✗✘✕✖❌☐☑☒])",
    re.IGNORECASE,
)
_DECLARATION = re.compile(rf"(?:^|;)\s*({'|'.join(_PROPERTIES)})\s*:([^;!]*)(!?)")
# A folded answer or a closed tab is one click away, so it counts as shown.
_FOLDED = re.compile(r"accordion|collaps|panel|answer|until-found|expand|toggle|faq|\btabs?(\b|_)")
# For pages that were saved without their style sheets.
_STRUCK_CLASS = re.compile(r"(?:^|\s)(?:(?:text-decoration-)?line-through|strike(?:-?through)?"
                           r"|diff-html-removed)(?:\s|$)")  # fmt: skip
_ICONS = {
    "☐": "checkbox off|checkbox unchecked|check box outline blank|unchecked|square o|uncheck",
    "☒": "checkbox on|checkbox checked|check box|check square(?: o| fill)?|square check|checked",
    "✓": "(?:white |heavy |green |circle )?(?:tick|check ?mark|check|done)"
    "(?: mark| circle| lg| o| fill| button| green| outline)*|yes|ok|sì|spunta",
    "✗": "(?:red |circle )?(?:cross|x ?mark|x|times|close|cancel|error|ban)"
    "(?: mark| circle| lg| o| fill| red)*|no",
}
_DRAWN = dict(zip("✓✔✅✗✘✕✖❌☐☑☒", "✓✓✓✗✗✗✗✗☐☑☒", strict=True))
_ICON_SET = re.compile(r"(?:fa|bi|mdi|ion|la|glyphicon|(?:aui-)?icon(?:font)?|emoticon|lucide)-+")
_ICON_NAME = re.compile(r"^(?:icon|ico|ic) | (?:icon|\d+(?:px)?|small|png|gif|svg)\b")


def look(element: Element) -> dict[str, str]:
    """The CSS properties that matter here, from its `style`."""
    style = element.get("style")
    found = sorted(_DECLARATION.findall(style.lower()), key=lambda one: one[2]) if style else ()
    return {name.removesuffix("-line"): value.strip() for name, value, _ in found}


def is_hidden(element: Element) -> bool:
    own = look(element)
    hidden = "hidden" in element.attrib or own.get("display") == "none"
    if not (hidden or own.get("visibility") == "hidden" or own.get("mso-hide") == "all"):
        return False
    if element.tag in ("html", "body") or "data-folded" in element.attrib:
        return False  # pages hide their body only until a script has run
    parent = element.getparent()
    names = [element.get(name, "") for name in ("class", "role", "hidden")]
    if element.tag in ("div", "dd", "section") and parent is not None:
        names.append(parent.get("class", ""))
    return not _FOLDED.search(" ".join(names).lower())


def is_struck(element: Element) -> bool:
    if element.tag in ("del", "s", "strike") or _STRUCK_CLASS.search(element.get("class", "")):
        return True
    return "line-through" in look(element).get("text-decoration", "")


def apply_styles(root: Element, linked: Sequence[str] = ()) -> None:
    """Writes what the style sheets say into each `style`, and redraws text in symbol fonts."""
    own = [s.text or "" for s in root.iter("style") if s.get("media", "").strip() != "print"]
    if _MATTERS.search(css := "\n".join([*linked, *own])):
        _cascade(root, css)
    for element in root.xpath("//*[@style or @face]")[::-1]:
        font = element.get("face") or look(element).get("font-family")
        if font and symbol(font, "ü") != "ü":
            _redraw(element, font)
    opened = {name for names in root.xpath("//@aria-controls") for name in names.split()}
    for element in root.xpath("//*[@id]") if opened else ():
        if element.get("id") in opened:
            element.set("data-folded", "")


def _redraw(element: Element, font: str) -> None:
    element.text = symbol(font, element.text or "")
    for child in element:
        if not (
            child.get("face") or "font-family" in look(child) or "font:" in child.get("style", "")
        ):
            _redraw(child, font)
        child.tail = symbol(font, child.tail or "")


def _cascade(root: Element, css: str) -> None:
    import cssselect2
    import tinycss2

    matcher = cssselect2.Matcher()
    for rule in _screen_rules(tinycss2.parse_stylesheet(css, True, True)):
        listed = tinycss2.parse_declaration_list(rule.content, True, True)
        own = [one for one in listed if one.type == "declaration"]
        style = "".join(
            f"{one.lower_name}:{tinycss2.serialize(one.value)}{'!' * one.important};"
            for one in own
            if one.lower_name in _PROPERTIES
        )
        contents = (part for one in own if one.lower_name == "content" for part in one.value)
        content = next((part.value for part in contents if part.type == "string"), None)
        with suppress(cssselect2.SelectorError):  # browsers also drop a rule that they cannot parse
            for selector in (
                cssselect2.compile_selector_list(rule.prelude) if style or content else ()
            ):
                matcher.add_selector(selector, content if selector.pseudo_element else style)
    for wrapper in list(cssselect2.ElementWrapper.from_html_root(root).iter_subtree()):
        element, found = wrapper.etree_element, matcher.match(wrapper)
        # In the order of the cascade, so that the last one wins.
        if style := "".join(rules for _, _, pseudo, rules in found if not pseudo):
            element.set("style", style + element.get("style", ""))
        added = [text for _, _, pseudo, text in found if pseudo and text]
        if added and (mark := _DRAWN.get(added[-1].strip()[:1])):
            element.text = f" {mark} {element.text or ''}"


def _screen_rules(rules: list[Any]) -> Iterator[Any]:
    """The CSS rules that apply on a wide screen."""
    import tinycss2

    for rule in rules:
        if rule.type == "qualified-rule":
            yield rule
        elif (
            rule.type == "at-rule" and rule.content and rule.lower_at_keyword in ("media", "layer")
        ):
            condition = tinycss2.serialize(rule.prelude).lower()
            if not re.search(r"^\s*(only )?print\s*$|max-|<|prefers|portrait|not ", condition):
                yield from _screen_rules(tinycss2.parse_rule_list(rule.content, True, True))


def form_value(element: Element) -> str:
    """What an input or a list shows."""
    if element.tag == "select":
        chosen = element.xpath(".//option[@selected]")
        return f" {', '.join(''.join(option.itertext()).strip() for option in chosen)} "
    kind = element.get("type", "text").lower()
    if kind in ("checkbox", "radio"):
        return check_box("checked" in element.attrib)
    silent = kind in ("hidden", "password", "submit", "button", "reset", "image", "search", "file")
    return "" if silent else f" {element.get('value', '')} "


def icon(element: Element) -> str | None:
    """The tick, cross or box that a picture or an icon font draws; None for anything else."""
    tag, classes = element.tag, element.get("class", "").lower().split()
    if tag not in ("img", "svg") and (len(element) or not (classes or element.get("role"))):
        return None
    if "confluence-information-macro-icon" in classes:  # a note's icon, not a tick or a cross
        return None
    words = (element.text or "").strip() if tag != "svg" else ""
    if element.get("role") == "checkbox" and not words:
        return check_box(element.get("aria-checked") == "true")
    if any(name.startswith(("material-icons", "material-symbols")) for name in classes):
        names = [words]  # the font draws the icon's name
    elif words or next(element.iterancestors("a", "button"), None) is not None:
        return None
    else:
        names = [_ICON_SET.sub("", c, 1) for c in classes if _ICON_SET.match(c) or "checkbox-" in c]
        names += [
            element.get(name, "")
            for name in ("data-emoticon-name", "data-emoji-short-name", "alt", "aria-label")
        ]
        names += [element.findtext("title") or "", element.get("src", "")[-60:].rpartition("/")[2]]
    emoji = element.get("data-emoji-fallback") or element.get("alt", "")
    if re.fullmatch(r"[\u2600-\u27bf\U0001f300-\U0001faff]\ufe0f?", emoji):
        return _DRAWN.get(emoji[0], str(emoji))
    for name in filter(None, names):
        name = _ICON_NAME.sub("", re.sub(r"[\W_]+", " ", name.lower()).strip())
        for mark, pattern in _ICONS.items():
            if re.fullmatch(pattern, name):
                return f" {mark} "
    return None
