"""Web pages, without the navigation and banners around their content."""

import re

from postilla.ingest.limits import Limits
from postilla.ingest.readers.html_blocks import Page, linked_blocks, parse_html
from postilla.ingest.readers.package import Element
from postilla.text.decoding import decode
from postilla.types import Reading

_CHARSET = re.compile(rb"""<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*["']?([\w-]+)""", re.I)
_CHROME_ROLES = {"navigation", "banner", "contentinfo", "search", "menu", "menubar", "toolbar"}
_CHROME_NAME = re.compile(
    r"(?:(?:site|main|top|page|global|primary|side|left)[-_]?)?"
    r"(?:nav|navbar|navigation|menu|breadcrumbs?|footer|skip[-_]?(?:link|nav)|headerlink)"
    r"|(?:cookies?|consent|gdpr)[-_]?(?:banner|bar|consent|notice|popup|modal|law.*|box|message)"
    r"|cookies?|onetrust.*|cybotcookiebot.*|iubenda-cs.*",
    re.IGNORECASE,
)
_CONTENT = "self::main or self::article or @role='main'"


def read(data: bytes, limits: Limits) -> Reading:
    page = Page(limits)
    return page.pictures.finish(read_page(decode(data, declared_encoding(data)), page))


def declared_encoding(data: bytes) -> str | None:
    declared = _CHARSET.search(data[:4096])
    return declared[1].decode() if declared else None


def read_page(html: str, page: Page) -> Reading:
    root = parse_html(html, page)
    title = root.findtext("head/title")
    for element in [element for element in root.iter() if _is_chrome(element)]:
        element.clear(keep_tail=True)
    return Reading(tuple(linked_blocks(root, page)), title)


def _is_chrome(element: Element) -> bool:
    tag = element.tag
    if tag in ("html", "body") or not isinstance(tag, str):
        return False
    if tag == "button":  # the question of a folded answer is often a button
        in_heading = element.getparent().tag in ("h1", "h2", "h3", "h4", "h5", "h6", "dt")
        return not (in_heading or "aria-expanded" in element.attrib)
    if tag == "nav" or element.get("role") in _CHROME_ROLES - {"banner"}:
        return not element.xpath(f".//*[{_CONTENT}]")
    names = [*element.get("class", "").split(), element.get("id", "")]
    named = [name.lower() for name in names if _CHROME_NAME.fullmatch(name)]
    framing = tag in ("header", "footer") or element.get("role") == "banner"
    if not (named or framing or tag == "aside") or re.fullmatch(r"h\d", tag):
        return False
    if element.xpath(f"descendant-or-self::*[{_CONTENT} or self::h1]"):
        return False
    if _is_mostly_links(element):
        return True
    # "Cookie" or "menu" in a name is not enough to drop it: a policy may have a section on either.
    if element.xpath(f"ancestor::*[{_CONTENT} or self::section]"):
        return any(len(name) > 10 and "cookie" in name for name in named)
    if {"cookie", "cookies", "menu"}.issuperset(named) and not framing:
        return bool(named and element.xpath(".//button"))
    return tag != "header" or not element.xpath(".//h2 | .//h3 | .//p")


def _is_mostly_links(element: Element) -> bool:
    def size(part: Element) -> int:
        return sum(len(text.strip()) for text in part.itertext())

    return sum(size(link) for link in element.iter("a")) > 0.6 * size(element)
