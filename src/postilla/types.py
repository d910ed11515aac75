"""The values that pass between stages. All are frozen, and none does any work."""

import datetime as dt
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, Self

# "header" is a table's header row; "item" is a list item.
BlockKind = Literal["heading", "paragraph", "item", "header", "row", "code"]
FileStatus = Literal["indexed", "unchanged", "removed", "skipped", "failed"]
# "unsure" shows passages that may answer; "chat" replies to what was no question.
Outcome = Literal["sure", "unsure", "refused", "chat"]
# A "remark" claims nothing: a greeting, or advice to ask someone.
ClaimKind = Literal["stated", "worked_out", "unsupported", "remark"]
# Takes a line for the person waiting, such as "Downloading a model".
Notify = Callable[[str], None]
# Takes the number of documents done so far, and their total.
Progress = Callable[[float, int], None]

SECTION_SEPARATOR = " > "
CONTEXT_KEPT = 0.5  # the chance from which a question is searched with what came before it


class Notice(str):
    """A message with a code and values, from which the page words it in the reader's language.

    It serves wherever a message does: in an answer's notices, as a claim's reason, or in an error.
    """

    code: str | None
    values: dict[str, Any]

    def __new__(cls, text: str, code: str | None = None, /, **values: Any) -> Self:
        notice = super().__new__(cls, text)
        notice.code, notice.values = code, values
        return notice

    @staticmethod
    def coded(message: object) -> dict[str, Any]:
        """The code and values for JSON. A plain message has none."""
        notice = message if isinstance(message, Notice) else Notice("")
        return {"code": notice.code, "values": dict(notice.values)}

    @classmethod
    def restored(cls, text: str, coded: Mapping[str, Any] | None) -> Self:
        return cls(text, coded["code"], **coded["values"]) if coded else cls(text)


@dataclass(frozen=True, slots=True)
class Link:
    """Words of a document, and the http, https or mailto address that they lead to."""

    text: str
    url: str


@dataclass(frozen=True, slots=True, order=True)
class Anchor:
    """A link's place in a text."""

    start: int
    end: int
    url: str


@dataclass(frozen=True, slots=True)
class Block:
    """One heading, paragraph, list item or table row, as a reader found it."""

    kind: BlockKind
    text: str
    level: int = 0  # a heading's rank or an item's depth, from 1
    page: int | None = None  # page, slide or sheet, from 1
    anchors: tuple[Anchor, ...] = ()  # offsets count from the block's start


@dataclass(frozen=True, slots=True)
class Reading:
    """What every reader returns."""

    blocks: tuple[Block, ...]
    title: str | None = None
    # Front matter or mail headers: lower-case keys, values as written.
    metadata: Mapping[str, str | list[str]] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    # The documents in an archive, at any depth, by their paths in it.
    members: Mapping[str, "Reading"] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Span:
    """A block's place in its document's text."""

    kind: BlockKind
    start: int
    end: int
    level: int
    page: int | None
    section: str
    anchors: tuple[Anchor, ...] = ()  # never cut, so one may reach past the edge of a chunk

    def within(self, start: int, end: int) -> "Span":
        anchors = tuple(a for a in self.anchors if a.end > start and a.start < end)
        return replace(self, start=max(self.start, start), end=min(self.end, end), anchors=anchors)


@dataclass(frozen=True, slots=True)
class Document:
    """What is known about a file, apart from its text. Dates are ISO strings."""

    id: str
    root: str
    source: str
    title: str
    language: str = "en"
    date: str | None = None
    effective: str | None = None
    expires: str | None = None  # the last day in force
    supersedes: tuple[str, ...] = ()
    tenant: str = "default"
    groups: tuple[str, ...] = ()  # empty: the whole tenant
    owner: str | None = None  # whom to ask about it
    url: str | None = None  # where it opens on its own drive, if that gives an address


@dataclass(frozen=True, slots=True)
class Excerpt:
    """An unbroken stretch of a document's text."""

    text: str
    start: int
    end: int
    section: str = ""
    page: int | None = None
    links: tuple[Link, ...] = ()  # in the order of the text


@dataclass(frozen=True, slots=True)
class Chunk:
    """A few hundred words of a document. Every offset counts from the document's start."""

    text: str
    start: int
    spans: tuple[Span, ...]
    # The stretches that are embedded and re-ranked; the overlap belongs to the chunk before.
    passages: tuple[tuple[int, int], ...]
    # The table header or list lead-in that the first lines depend on, when it lies before them.
    opening: Excerpt | None = None
    opens_in_table: bool = False

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    def excerpt(self, start: int, end: int) -> Excerpt:
        """The text between two offsets, with its links, and the section and page of its body."""
        inside = [span for span in self.spans if span.end > start and span.start < end]
        first = next(
            (span for span in inside if span.kind != "heading"), (inside or self.spans)[-1]
        )
        text = self.text[start - self.start : end - self.start]
        # A set, because merged chunks hold the spans of their overlap twice.
        anchors = {a for span in inside for a in span.anchors if a.end > start and a.start < end}
        links = tuple(
            Link(text[max(anchor.start - start, 0) : anchor.end - start], anchor.url)
            for anchor in sorted(anchors)
        )
        return Excerpt(text, start, end, first.section, first.page, links)


@dataclass(frozen=True, slots=True)
class Inquiry:
    """A question as it is searched for."""

    question: str
    context: tuple[tuple[str, float], ...]  # earlier turns, each with its weight
    focus: str  # what the re-ranker reads: no scenario, but the subject of a follow-up
    language: str
    has_scenario: bool = False
    earlier: str = ""  # the question that it follows up

    source: str | None = None  # the file that it names
    rewordings: tuple[tuple[str, str], ...] = ()  # typos and acronyms, and what they were read as
    is_guess: bool = False  # an acronym was read by its initials alone
    wants_overview: bool = False  # of `source`
    is_fragment: bool = False  # a follow-up with hardly any words of its own

    @property
    def whole(self) -> str:
        return f"{self.earlier} {self.question}".strip()

    @property
    def texts(self) -> tuple[tuple[str, float], ...]:
        return ((self.question, 1.0), *self.context)


@dataclass(frozen=True, slots=True)
class Match:
    """How well one passage of a chunk fits a question."""

    passage: Excerpt
    score: float
    similarity: float  # cosine
    relevance: float | None = None  # the cross-encoder's logit, if it read the passage
    fused: float = 0.0  # the score before re-ranking


@dataclass(frozen=True, slots=True)
class Hit:
    """One chunk that a search found."""

    document: Document
    chunk: Chunk
    matches: tuple[Match, ...]  # best first, never empty
    score: float
    ranks: Mapping[str, int] = field(default_factory=dict)  # by stage, from 1

    @property
    def source(self) -> str:
        return self.document.source

    @property
    def title(self) -> str:
        return self.document.title

    @property
    def date(self) -> str | None:
        return self.document.date

    @property
    def section(self) -> str:
        return self.matches[0].passage.section

    @property
    def page(self) -> int | None:
        return self.chunk.spans[0].page

    @property
    def last_page(self) -> int | None:
        return self.chunk.spans[-1].page

    @property
    def text(self) -> str:
        """The chunk's words; rows that continue a table come under its header."""
        if self.chunk.opening and self.chunk.opens_in_table:
            return f"{self.chunk.opening.text}\n{self.chunk.text}"
        return self.chunk.text

    @property
    def links(self) -> tuple[Link, ...]:
        """The links in `text`, in its order."""
        chunk = self.chunk
        above = chunk.opening.links if chunk.opening and chunk.opens_in_table else ()
        return above + chunk.excerpt(chunk.start, chunk.end).links

    def to_dict(self) -> dict[str, Any]:
        names = ("source", "title", "section", "page", "last_page", "date", "text", "score")
        return {name: getattr(self, name) for name in names} | {
            "root": self.document.root,
            "document": self.document.id,
            "start": self.chunk.start,
            "end": self.chunk.end,
            "ranks": dict(self.ranks),
            "links": [asdict(link) for link in self.links],
        }


class Hits(list[Hit]):
    """A search's hits, best first, with the time that each stage took."""

    def __init__(self, hits: Iterable[Hit], question: str, timings_ms: Mapping[str, float]) -> None:
        super().__init__(hits)
        self.question = question
        self.timings_ms = dict(timings_ms)

    def to_dict(self) -> dict[str, Any]:
        hits = [hit.to_dict() for hit in self]
        return {"question": self.question, "hits": hits, "timings_ms": self.timings_ms}


@dataclass(frozen=True, slots=True)
class Search:
    """A search as it was run, and what it found."""

    inquiry: Inquiry
    hits: Hits
    # In how many of the asker's chunks each term of the question stands, up to a cap.
    spread: Mapping[str, int]
    # The chance that the question needs the turns before it, or its opening sentences.
    needs_context: float | None = None
    # The rest is found only for an answer.
    chunks: int = 0  # how many the asker may search
    open_lists: frozenset[tuple[str, int]] = frozenset()  # where a document's chunk ends mid-list
    cases: tuple["Case", ...] = ()
    case_hits: tuple[Hit, ...] = ()  # they name one of the cases

    @property
    def passages(self) -> list[tuple[Hit, Match]]:
        """Best first."""
        pairs = [(hit, match) for hit in self.hits for match in hit.matches]
        return sorted(pairs, key=lambda pair: -pair[1].score)


@dataclass(frozen=True, slots=True)
class Explanation:
    """Why one question got its outcome."""

    search: Search
    outcome: Outcome
    confidence: float
    certainty: float
    passages: tuple[tuple[str, str, float], ...]  # source, section, and share of the judge's vote
    evidence: Mapping[str, float]  # what each kind of it added to the deciding log-odds
    rule: str | None = None  # what overruled the two chances


@dataclass(frozen=True, slots=True)
class Asker:
    """Who is asking. An admin manages the tenant's documents, but searches no more of them."""

    user: str
    tenant: str = "default"
    groups: tuple[str, ...] = ()
    admin: bool = False


@dataclass(frozen=True, slots=True)
class Filters:
    """Narrows a search. It is added to the asker's access, and cannot replace it."""

    source: str | None = None  # a file's path or name, or a folder
    section: str | None = None  # words of a heading
    since: dt.date | None = None
    until: dt.date | None = None
    as_of: dt.date | None = None  # the day on which documents must be in force; today if None


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["user", "assistant", "tool"]
    content: str


@dataclass(frozen=True, slots=True)
class Tool:
    """Something that a language model may call."""

    name: str
    description: str
    parameters: Mapping[str, Any]  # JSON Schema
    call: Callable[[Mapping[str, Any]], str]


@dataclass(frozen=True, slots=True)
class Fact:
    """A memory as an answer sees it: about the asker, and never a source of policy."""

    id: str
    content: str
    source: str


@dataclass(frozen=True, slots=True)
class Case:
    """One thing about the asker that may decide which rule is theirs."""

    topic: str  # such as "workplace" or "hours"; empty if it has none
    value: str  # such as "Lyon" or "part-time"
    fact: Fact | None  # None when the question itself states it


@dataclass(frozen=True, slots=True)
class Citation:
    label: str
    source: str
    title: str
    section: str
    page: int | None
    quote: str
    root: str
    document: str
    start: int
    end: int
    effective: str | None = None
    links: tuple[Link, ...] = ()  # those inside the quote, in its order

    @classmethod
    def of(cls, label: str, document: Document, quote: Excerpt) -> "Citation":
        return cls(
            label, document.source, document.title, quote.section, quote.page, quote.text,
            document.root, document.id, quote.start, quote.end, document.effective, quote.links,
        )  # fmt: skip


@dataclass(frozen=True, slots=True)
class Claim:
    """One sentence of an answer."""

    text: str
    labels: tuple[str, ...]
    supported: bool
    reason: str | None = None  # why it is not supported
    kind: ClaimKind = "stated"
    quotes: tuple[str, ...] = ()  # of the answer's citations, those behind this sentence

    def __post_init__(self) -> None:
        if not self.supported and self.kind == "stated":
            object.__setattr__(self, "kind", "unsupported")


@dataclass(frozen=True, slots=True)
class Verdict:
    """Whether some text supports a claim."""

    supported: bool
    score: float
    # Similarity is the weaker check; "llm" is a language model's second opinion.
    check: Literal["entailment", "similarity", "llm"] = "entailment"
    quote: str | None = None
    reason: str | None = None
    citation: Citation | None = None  # when checked against the index
    kind: ClaimKind = "stated"

    def __post_init__(self) -> None:
        if not self.supported:
            object.__setattr__(self, "kind", "unsupported")


@dataclass(frozen=True, slots=True)
class Nearby:
    """A document that came close to answering a refused question."""

    source: str
    title: str
    document: str


@dataclass(frozen=True, slots=True)
class Answer:
    question: str
    answered: bool
    answer: str
    mode: Literal["extractive", "llm"] = "extractive"
    citations: tuple[Citation, ...] = ()
    claims: tuple[Claim, ...] = ()
    nearest: tuple[Nearby, ...] = ()
    notices: tuple[str, ...] = ()
    key_words: tuple[str, ...] = ()  # words of the quotes that deserve emphasis
    memories: tuple[Fact, ...] = ()
    confidence: float | None = None  # that the documents cover it; see `refusal_threshold`
    language: str = "en"
    tokens: Mapping[str, int] = field(default_factory=dict)  # "prompt" and "completion"
    timings_ms: Mapping[str, float] = field(default_factory=dict)
    conversation: str | None = None
    id: str | None = None  # names the answer in the log
    outcome: Outcome = "sure"
    conflict: bool = False  # two documents give different figures, and both are quoted
    certainty: float | None = None  # that the best passage answers; see `sure_threshold`
    taught: bool = False  # an administrator chose the quote
    contact: str | None = None  # whom to ask, when it is refused or unsure

    def __post_init__(self) -> None:
        if not self.answered and self.outcome != "chat":
            object.__setattr__(self, "outcome", "refused")

    def __str__(self) -> str:
        return self.answer

    def to_dict(self) -> dict[str, Any]:
        claims = tuple(
            asdict(claim) | {"reason_code": claim.reason and Notice.coded(claim.reason)}
            for claim in self.claims
        )
        codes = tuple(map(Notice.coded, self.notices))
        return asdict(self) | {"claims": claims, "notice_codes": codes}


@dataclass(frozen=True, slots=True)
class FileReport:
    """What an ingest did with a file, or the state that it is in."""

    source: str
    root: str
    status: FileStatus
    chunks: int = 0
    reason: str | None = None
    warnings: tuple[str, ...] = ()
    tenant: str = "default"
    groups: tuple[str, ...] = ()
    stale: bool = False  # it failed, and its last good version is still served
    held_back: bool = False  # an earlier limit keeps it from some or all of its stated audience
    widens: bool = False  # this run shows it to people who could not see it


@dataclass(frozen=True, slots=True)
class IngestReport:
    files: tuple[FileReport, ...]
    embedded: int = 0  # passages that had no stored vector
    notices: tuple[str, ...] = ()
    dry_run: bool = False

    @property
    def failed(self) -> tuple[FileReport, ...]:
        return tuple(file for file in self.files if file.status == "failed")

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class Quoted(str):
    """An answer's text in a stream, when it arrives whole and its Answer follows at once."""
