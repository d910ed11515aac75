"""Runs the stages of a search for one asker, and decides which context the question needs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from postilla.answer.cases import cases_meant, keywords_of
from postilla.answer.judge import needs_context
from postilla.errors import UsageError
from postilla.retrieval import query, vocabulary
from postilla.retrieval.search import (
    Passage,
    Stage,
    gather,
    lists_cut_by_chunks,
    load_best,
    passages_naming,
    rerank,
    rerank_further,
    to_hits,
)
from postilla.service.parts import EmptyIndexError, Parts
from postilla.service.request import Request, Stopwatch
from postilla.store.index import View
from postilla.store.lessons import Lessons
from postilla.text.questions import parted
from postilla.types import CONTEXT_KEPT, Filters, Hit, Hits, Inquiry, Match, Message, Search


class Searcher:
    def __init__(
        self,
        parts: Parts,
        request: Request,
        k: int,
        stage: Stage,
        watch: Stopwatch,
        for_answer: bool = False,
    ) -> None:
        if not 1 <= k <= 1000:
            raise UsageError(f"k is {k}. Ask for 1 to 1000 hits.")
        self._parts, self._request, self._k, self._watch = parts, request, k, watch
        self._stage = "hybrid" if stage == "reranked" and not parts.settings.rerank else stage
        self._depth = parts.settings.rerank_depth if self._stage == "reranked" else 0
        self._for_answer = for_answer
        self._vectors: dict[str, np.ndarray] = {}
        self._loaded: dict[tuple[str, int], Passage] = {}  # one for each chunk that a pass read
        self._open()
        self.tenant = request.asker.tenant
        lessons = Lessons(parts.catalogue, self.tenant)
        self.edition = lessons.edition()  # of what was taught; None if nothing was
        self._terms = lessons.terms() if self.edition else []

    def search(self, question: str, history: Sequence[Message] = ()) -> Search:
        """With a history, searches with and without it, and keeps the search that fits better."""
        alone = self.run(self.inquiry(question, history))
        if not any(message.role == "user" for message in history) or alone.inquiry.source:
            return alone
        history = [
            replace(one, content=self.inquiry(one.content, history).question)
            if self._terms and one.role == "user"
            else one
            for one in history
        ]
        return self._better(alone, self.run(query.following(alone.inquiry, history), False))

    def without_chatter(self, whole: Search) -> Search:
        """The search for the asking sentences alone, unless the other sentences improve it."""
        told, asked = parted(whole.inquiry.question)
        if not told or whole.inquiry.earlier or whole.inquiry.source:
            return whole
        bare = query.alone(asked, whole.inquiry.language)
        bare = replace(bare, rewordings=whole.inquiry.rewordings, is_guess=whole.inquiry.is_guess)
        return self._better(self.run(bare, False), whole)

    def for_judge(self, search: Search) -> Search:
        """Adds what only the judge needs: passages for the asker's cases, and lists that run on."""
        inquiry = search.inquiry
        cases = cases_meant(self._request.cases, search) if search.hits else ()
        names = [query.name_vector(keywords_of(case), self.languages) for case in cases]
        vectors, keywords = self._embed(inquiry), query.keyword_vector(inquiry, self.languages)
        chunks = [self._loaded.get((hit.document.id, hit.chunk.start)) for hit in search.hits]
        with self._parts.index.searching(self._request.asker, self._filters(inquiry)) as view:
            naming = passages_naming(view, inquiry, vectors, keywords, names) if cases else []
            open_lists = lists_cut_by_chunks(view, [*filter(None, chunks), *naming])
            count = view.count()[1]
        self._watch.lap("retrieve")
        case_hits = to_hits(naming, [one.candidate for one in naming], "hybrid", len(naming))
        return replace(
            search, open_lists=open_lists, chunks=count, cases=cases, case_hits=tuple(case_hits)
        )

    def inquiry(self, question: str, history: Sequence[Message] = ()) -> Inquiry:
        language = query.language_of(question, history, self.languages)
        if not (used := vocabulary.terms_used(question, self._terms, language)):
            return query.alone(question, language)
        with self._parts.index.searching(self._request.asker, self._request.filters) as view:
            question, rewordings = vocabulary.with_terms(view, question, used, self.languages)
        return replace(query.alone(question, language), rewordings=rewordings)

    def may_search(self, inquiry: Inquiry, chunks: Sequence[int]) -> bool:
        with self._parts.index.searching(self._request.asker, self._filters(inquiry)) as view:
            return len(view.chunks(chunks)) == len(chunks)

    def vector(self, question: str) -> np.ndarray:
        return np.asarray(self._embed(query.alone(question, ""))[0])

    def run(self, inquiry: Inquiry, as_typed: bool = True) -> Search:
        """One search. If `as_typed`, it runs again with typos, acronyms and file names resolved."""
        parts, request, watch = self._parts, self._request, self._watch
        vectors = self._embed(inquiry)
        keywords = query.keyword_vector(inquiry, self.languages)
        watch.lap("embed")

        with parts.index.searching(request.asker, self._filters(inquiry)) as view:
            if parts.checked_manifest().generation != self._generation:  # rebuilt meanwhile
                self._open()
                return self.run(inquiry, as_typed)
            count = max(parts.settings.candidates, self._depth, 3 * self._k)
            candidates = gather(view, inquiry, vectors, keywords, count)
            passages = load_best(view, candidates, self._stage, max(self._k, self._depth))
            spread = vocabulary.spread_of(view, inquiry, self.languages)
            meant, opening = inquiry, _opening(view) if inquiry.wants_overview else []
            if as_typed:
                near = list({id(passage.chunk): passage.chunk for passage in passages}.values())
                meant = vocabulary.with_named_file(view, inquiry, self.languages)
                meant = vocabulary.reworded(view, meant, spread, near, self._is_word)
        watch.lap("retrieve")
        if meant != inquiry:
            return self.run(meant, False)

        if self._depth and not opening:
            whole = "rerank_depth" in parts.settings.given
            passages = rerank(passages, inquiry, self.models.reranker, self._depth, whole)
            if self._for_answer and not whole:
                passages = rerank_further(passages, inquiry, self.models.reranker, self._depth)
            watch.lap("rerank")
        hits = opening or to_hits(passages, candidates, self._stage, self._k)
        found = Hits(hits, request.question, watch.milliseconds())
        self._loaded |= {(one.document.id, one.chunk.start): one for one in passages}
        return Search(inquiry, found, spread)

    def _embed(self, inquiry: Inquiry) -> np.ndarray:
        texts = [text for text, _ in inquiry.texts]
        if new := [text for text in texts if text not in self._vectors]:
            self._vectors |= zip(new, self.models.embedder.embed_queries(new), strict=True)
        return np.array([self._vectors[text] for text in texts])

    def _filters(self, inquiry: Inquiry) -> Filters:
        filters = self._request.filters
        return replace(filters, source=filters.source or inquiry.source)

    def _better(self, alone: Search, in_context: Search) -> Search:
        chance = needs_context(alone, in_context, self.models, self.family)
        self._watch.lap("rerank")
        chosen = in_context if chance >= CONTEXT_KEPT else alone
        hits = Hits(chosen.hits, self._request.question, self._watch.milliseconds())
        return replace(chosen, hits=hits, needs_context=chance)

    def _is_word(self, word: str) -> bool:
        return self.models.reranker.knows(word)

    def _open(self) -> None:
        manifest = self._parts.checked_manifest()
        if not manifest.languages:
            raise EmptyIndexError
        self._generation = manifest.generation
        self._vectors.clear()
        self.family, self.languages = manifest.family, manifest.languages
        self.models = self._parts.models(manifest)
        roles = ["embedder", *(["reranker"] if self._depth else [])]
        if self._for_answer and manifest.family == "english":
            roles += ["chooser", "reader"]
        self.models.preload(*roles)
        self._parts.index.catch_up()  # opens the index while the models load
        _ = self.models.embedder
        self._watch.lap("load")


def search(parts: Parts, request: Request, k: int, stage: Stage = "reranked") -> Hits:
    searcher = Searcher(parts, request, k, stage, Stopwatch())
    return searcher.search(request.question, request.history).hits


def _opening(view: View) -> list[Hit]:
    """The first chunk of the one document in view."""
    for document, chunk in view.all_chunks():
        return [Hit(document, chunk, (Match(chunk.excerpt(chunk.start, chunk.end), 0, 0),), 0)]
    return []
