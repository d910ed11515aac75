"""Markdown. It is rendered and read as HTML, because real files mix the two freely."""

import re
from collections import deque
from functools import cache
from html import escape

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from postilla.ingest.limits import Limits
from postilla.ingest.readers.cleaning import check_box
from postilla.ingest.readers.front_matter import split_front_matter
from postilla.ingest.readers.html_blocks import Page, linked_blocks, parse_html
from postilla.text.decoding import decode
from postilla.types import Reading

# Any other tag inside a sentence, such as <your name>, is a placeholder or an example.
_INLINE_TAG = re.compile(
    r"<!--|</?(a|abbr|b|big|br|button|center|cite|code|dd|del|details|div|dl|dt|em|figcaption"
    r"|figure|font|h[1-6]|hr|i|img|ins|kbd|li|mark|ol|p|q|s|small|span|strike|strong|sub|summary"
    r"|sup|table|tbody|td|th|thead|tr|tt|u|ul|wbr)[\s/>]|<input\s[^>]*checkbox",
    re.IGNORECASE,
)
# What site generators would have replaced: {% tags %}, {: attributes} and {#anchors}.
_TEMPLATE_MARKUP = re.compile(r"\{%[^{}]*%\}|\{:[^{}]*\}|\{#[\w-]+\}")
_TEMPLATE_TARGET = re.compile(r"\]\(\s*\{[{%][^{}\n]*[%}]\}[^()\n]*\)")
# Left open, these would hide the rest of the file.
_SWALLOWING = re.compile(r"\s*<(title|script|style|textarea)\b", re.IGNORECASE)
_FOOTNOTE = re.compile(r"(?m)^\[\^([^\]\n]+)\]:")
_TASK_BOX = re.compile(r"^\[([ xX])\](?: |$)")
_BRACKET = re.compile(r"[][]")
_PLAIN_BRACKET = "\ufdd1"  # a non-character, which stands in for a "[" that opens no link
_MAX_BRACKETS = 4  # inside one another, in a link's words


def read(data: bytes, limits: Limits) -> Reading:
    text = decode(data).replace("\0", "")
    limits.check_characters(len(text))
    front = split_front_matter(text)
    # Escaped, because a one-word footnote would be taken for a link's target and vanish.
    body = _FOOTNOTE.sub(r"\n\\[^\1]:", _TEMPLATE_TARGET.sub("](#)", front.body))
    parser = _parser(limits.max_nesting)
    tokens = parser.parse(body)
    for token in tokens:
        limits.check_nesting(token.level)
        _adapt(token)
    html = parser.renderer.render(tokens, parser.options, {})
    page = Page(limits)
    blocks = linked_blocks(parse_html(html.replace(_PLAIN_BRACKET, "["), page), page)
    return page.pictures.finish(Reading(tuple(blocks), front.title, front.metadata, front.warnings))


@cache
def _parser(max_nesting: int) -> MarkdownIt:
    # Past its own limit the parser drops text silently, so ours must be reached first.
    options = {"maxNesting": max_nesting + 5}
    parser = MarkdownIt("commonmark", options).enable(["table", "strikethrough"])
    parser.core.ruler.before("inline", "plain_brackets", _hide_plain_brackets)
    return parser


def _hide_plain_brackets(state: StateCore) -> None:
    """Masks each "[" that is nested too deeply to open a link.

    The parser searches afresh from every "[" for its end, which is very slow on a run of them.
    """
    for token in state.tokens:
        if token.type != "inline" or token.content.count("[") <= 2 * _MAX_BRACKETS:
            continue
        text = list(token.content)
        opened: deque[int] = deque()
        for bracket in _BRACKET.finditer(token.content):
            if bracket[0] == "[":
                opened.append(bracket.start())
            elif opened:
                opened.pop()
            if len(opened) > _MAX_BRACKETS:
                text[opened.popleft()] = _PLAIN_BRACKET
        token.content = "".join(text)


def _adapt(token: Token) -> None:
    if token.type == "list_item_open" and token.info:
        token.attrSet("data-number", token.info + token.markup)
    opened = _SWALLOWING.match(token.content) if token.type == "html_block" else None
    if opened and f"</{opened[1].lower()}" not in token.content.lower():
        token.content = f"<p>{escape(token.content)}</p>"
    children = token.children or []
    for index, child in enumerate(children):
        if child.type == "html_inline" and not _INLINE_TAG.match(child.content):
            child.content = escape(child.content)
        elif child.type == "text":
            text = _TEMPLATE_MARKUP.sub("", child.content)
            child.content = text if index else _TASK_BOX.sub(lambda b: check_box(b[1] != " "), text)
        elif child.tag == "em" and 0 < index < len(children) - 1:
            around = children[index - 1].content[-1:] + children[index + 1].content[:1]
            if len(around) == 2 and around.isdigit():  # 2*3*4 is a product, not 234
                child.type, child.content = "text", child.markup
