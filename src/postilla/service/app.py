"""The one object behind every interface."""

import datetime as dt
import threading
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Self

from postilla import priority
from postilla.errors import UsageError
from postilla.service import browsing
from postilla.service.askers import local_asker
from postilla.service.parts import EmptyIndexError, Parts
from postilla.service.people import People
from postilla.service.request import (
    Request,
    checked_filters,
    checked_history,
    checked_passages,
    checked_text,
)
from postilla.settings import Settings
from postilla.types import (
    Answer,
    Asker,
    Document,
    Explanation,
    Filters,
    Hits,
    IngestReport,
    Message,
    Notify,
    Progress,
    Span,
    Verdict,
)

if TYPE_CHECKING:
    from postilla.ingest.scopes import Options
    from postilla.memory.conversations import Conversations
    from postilla.memory.log import Log
    from postilla.memory.owned import OwnedMemory
    from postilla.models.suite import Models
    from postilla.retrieval.search import Stage
    from postilla.service.administration import Administration
    from postilla.service.changes import Change
    from postilla.service.conflicts import Conflict
    from postilla.service.health import IndexKeeper
    from postilla.service.originals import Picture
    from postilla.service.tokens import Tokens

History = Sequence[Message | Mapping[str, Any]]


class Postilla:
    """A home of documents, conversations and memories. Threads may share one instance.

    Keyword arguments are settings. `notify` receives lines for the person waiting, which by
    default go to the `postilla` logger. With no `asker`, the OS user asks, in the default tenant.
    """

    def __init__(
        self, home: str | Path | None = None, *, notify: Notify | None = None, **settings: Any
    ) -> None:
        self.settings = Settings.load(home, **settings)
        self._parts = Parts(self.settings, notify or _log)
        self._keeper: IndexKeeper | None = None
        self._people = People(
            self.settings,
            self._parts.storage,
            self._parts.models,
            lambda: self._parts.chat,
            browsing.Corpus(self._parts),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        keeper, self._keeper = self._keeper, None
        if keeper:
            keeper.stop()
        if "tokens" in vars(self):
            self.tokens.close()
        self._people.close()
        self._parts.close()

    @property
    def models(self) -> "Models":
        return self._parts.models()

    @cached_property
    def tokens(self) -> "Tokens":
        from postilla.service.tokens import Tokens

        return Tokens(self._parts.storage)

    def warm(self) -> None:
        """Load the models and open the index, so that the first question does not wait.

        From then on, what others ingest reaches the index in the background.
        """
        from postilla.service.health import IndexKeeper, warm

        warm(self._parts)
        if not (self._keeper or self.settings.qdrant_url):
            self._keeper = IndexKeeper(self._parts)

    def check(self) -> list[str]:
        """Raise if a question would fail. Faults that would only cost a notice are returned."""
        from postilla.service.health import check

        return check(self._parts, self._people)

    def ingest(
        self,
        *paths: str | Path,
        tenant: str | None = None,
        groups: Sequence[str] | None = None,
        exclude: Sequence[str] | None = None,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> IngestReport:
        """Bring the index in step with the paths; with none, with all that were ingested before.

        A path remembers its tenant, groups and patterns. `groups=[]` opens it to the whole tenant.
        """
        from postilla.service.ingesting import ingest

        options = _options(tenant, groups, exclude)
        return ingest(self._parts, paths, options, dry_run=dry_run, progress=progress)

    def watch(
        self,
        *paths: str | Path,
        tenant: str | None = None,
        groups: Sequence[str] | None = None,
        exclude: Sequence[str] | None = None,
        stop: threading.Event | None = None,
        progress: Progress | None = None,
    ) -> Iterator[IngestReport]:
        """Ingest, and again after every change, until `stop` is set."""
        from postilla.service.upkeep import watch

        options = _options(tenant, groups, exclude)
        return watch(self._parts, paths, options, stop or threading.Event(), progress)

    def remove(
        self, *sources: str | Path, root: str | None = None, tenant: str | None = None
    ) -> IngestReport:
        """Take files or folders out of the index. The files themselves are not touched."""
        from postilla.service.upkeep import remove

        return remove(self._parts, [str(source) for source in sources], root, tenant)

    def reindex(self, *, progress: Progress | None = None) -> IngestReport:
        """Rebuild the index from the stored text, under the current settings."""
        from postilla.service.upkeep import reindex

        return reindex(self._parts, progress)

    @priority.question()
    def search(
        self,
        question: str,
        k: int = 5,
        *,
        asker: Asker | None = None,
        history: History = (),
        filters: Filters | None = None,
        stage: "Stage" = "reranked",
    ) -> Hits:
        """The best `k` chunks, however weak. `stage` stops early, to compare the stages."""
        from postilla.service import searching

        request = self._request(question, asker, history, filters)
        hits = searching.search(self._parts, request, k, stage)
        self._people.record_search(request.asker, hits)
        return hits

    def ask(
        self,
        question: str,
        *,
        asker: Asker | None = None,
        history: History = (),
        conversation: str | None = None,
        filters: Filters | None = None,
    ) -> Answer:
        *_, answer = self.stream(
            question, asker=asker, history=history, conversation=conversation, filters=filters
        )
        assert isinstance(answer, Answer)
        return answer

    @priority.question()
    def stream(
        self,
        question: str,
        *,
        asker: Asker | None = None,
        history: History = (),
        conversation: str | None = None,
        filters: Filters | None = None,
        explain: Callable[[Explanation], None] | None = None,
    ) -> Generator[str | Answer, None, None]:
        """The answer's text piece by piece, then the Answer. Closing it stops the generation.

        `explain` is given the search that was run and the judge's reasons, for each question.
        """
        from postilla.service.ask import ask
        from postilla.service.turn import Turn

        request = self._request(question, asker, history, filters)
        is_elsewhere = self.settings.qdrant_url or self.settings.database_url
        if not (self.settings.memory or is_elsewhere or self.settings.home.exists()):
            raise EmptyIndexError  # before the log makes a home out of a mistyped path
        turn = Turn(self._people, request, conversation)
        return priority.as_question(ask(self._parts, turn, explain))

    @priority.question()
    def verify(
        self,
        claim: str,
        passages: Sequence[str] | None = None,
        *,
        asker: Asker | None = None,
        filters: Filters | None = None,
        question: str | None = None,
    ) -> Verdict:
        """Whether the passages support the claim; with none given, whether the index does.

        A claim that answers a `question` may take figures from it.
        """
        from postilla.answer.check.verdicts import Support, check, check_hits
        from postilla.service import searching

        def review(doubts: Sequence[Support]) -> Sequence[Support]:
            if not (chat := self._parts.chat):
                return doubts
            from postilla.answer.generate.exchange import second_opinion

            return second_opinion(doubts, asked, chat)[0]

        claim = checked_text(claim, "claim", self.settings)
        asked = checked_text(question, "question", self.settings) if question else ""
        if passages is not None:
            return check(claim, checked_passages(passages), self.models, asked, review)
        hits = searching.search(self._parts, self._request(claim, asker, (), filters), 3)
        return check_hits(claim, hits, self.models, asked, review)

    def status(self, asker: Asker | None = None) -> dict[str, Any]:
        """The documents, models and store in use, and the failures; with no asker, all of them."""
        return browsing.status(self._parts, asker)

    def documents(self, asker: Asker | None = None) -> list[Document]:
        return browsing.documents(self._parts, asker or local_asker())

    def document(
        self, id: str, asker: Asker | None = None
    ) -> tuple[Document, str, tuple[Span, ...]]:
        """A document, its text as it was read, and where its blocks lie in that text."""
        return browsing.document(self._parts, asker or local_asker(), id)

    def original(self, id: str, asker: Asker | None = None) -> tuple[Document, IO[bytes]]:
        """A document and a copy of its file, for the caller to close."""
        from postilla.service.originals import original

        return original(self._parts, asker or local_asker(), id)

    def page_picture(
        self, id: str, page: int, quotes: Sequence[tuple[int, int]] = (), asker: Asker | None = None
    ) -> "Picture":
        """A page of a PDF, with the text between each pair of offsets highlighted."""
        from postilla.service.originals import page_picture

        return page_picture(self._parts, asker or local_asker(), id, page, quotes)

    def changes(
        self,
        source: str | None = None,
        *,
        since: dt.date | None = None,
        limit: int = 20,
        asker: Asker | None = None,
    ) -> list["Change"]:
        """What changed between versions of the asker's documents, or of one; newest first."""
        from postilla.service.changes import changes

        return changes(self._parts, asker or local_asker(), source, since, limit)

    def conflicts(self, *, dismissed: bool = False, asker: Asker | None = None) -> list["Conflict"]:
        """Where an admin's documents in force may disagree. `dismissed` includes those too."""
        return self.administration(asker).conflicts(dismissed=dismissed)

    def administration(self, asker: Asker | None = None) -> "Administration":
        """A tenant's files, uploads and feedback. It is refused unless the asker is an admin."""
        from postilla.service.administration import Administration

        return Administration(self._parts, self._people, asker or local_asker())

    def memory(self, asker: Asker | None = None, category: str = "default") -> "OwnedMemory":
        return self._people.memory(asker or local_asker(), category)

    def conversations(self, asker: Asker | None = None) -> "Conversations":
        return self._people.conversations(asker or local_asker())

    def log(self, asker: Asker | None = None) -> "Log":
        return self._people.log(asker or local_asker())

    def export(self, asker: Asker | None = None, category: str | None = None) -> dict[str, Any]:
        """All that is kept about a user. A `category` narrows the memories alone."""
        return self._people.export(asker or local_asker(), category)

    def purge(self, asker: Asker | None = None) -> dict[str, int]:
        """Erase all that is held about a user."""
        return self._people.purge(asker or local_asker())

    def _request(
        self, question: str, asker: Asker | None, history: History, filters: Filters | None
    ) -> Request:
        return Request(
            checked_text(question, "question", self.settings),
            asker or local_asker(),
            checked_filters(filters),
            checked_history(history) if self.settings.history else (),
        )


def _options(
    tenant: str | None, groups: Sequence[str] | None, exclude: Sequence[str] | None
) -> "Options":
    from postilla.ingest.scopes import Options

    def listed(names: Sequence[str] | None) -> tuple[str, ...] | None:
        return None if names is None else (names,) if isinstance(names, str) else tuple(names)

    options = Options(tenant, listed(groups), listed(exclude))
    if any(name is not None and not name.strip() for name in (tenant, *(options.groups or ()))):
        raise UsageError("A tenant or group name is empty. Give a name, or leave it out.")
    return options


def _log(line: str) -> None:
    import logging

    logging.getLogger("postilla").warning(line)
