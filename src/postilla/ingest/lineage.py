"""Finds the limited files that a file is, or may be, after a rename, a move or an absence.

The catalogue keeps a trace of each limited file, even once it has gone: its path, the digest of
each version, and a sample of hashes of its text.
"""

import posixpath
import re
import zlib
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property

from postilla.ingest.audience import Past, Statements
from postilla.store.catalogue import Catalogue
from postilla.store.records import Audience, FileState, Trace
from postilla.types import Block

_WORD = re.compile(r"\w+")
_SAMPLE = 64
# Two texts are related when half of the shorter one's phrases are in the other. That takes at least
# 8 phrases while the limited file is still there, and only 2 once it has gone.
_SHARE, _FEWEST_BESIDE, _FEWEST_AFTER = 0.5, 8, 2

Phrases = Callable[[], set[int]]


def phrases_of(blocks: Iterable[Block]) -> set[int]:
    """A hash of each run of three words."""
    text = " ".join(block.text for block in blocks).casefold()
    words = " ".join(_WORD.findall(text)).encode().split()
    runs = zip(words, words[1:], words[2:], strict=False)
    return set(map(zlib.crc32, map(b" ".join, runs)))


def sample_of(phrases: set[int]) -> tuple[int, ...]:
    """The lowest hashes, so that any two texts are sampled at the same phrases."""
    return tuple(sorted(phrases)[:_SAMPLE])


def stored_phrases(catalogue: Catalogue, root: str, source: str) -> set[int]:
    return phrases_of(b for content in catalogue.contents(root, source) for b in content.blocks)


def sample_old_traces(catalogue: Catalogue) -> None:
    """A migration leaves traces with no sample. Take it while their text is still stored."""
    if unsampled := catalogue.unsampled_traces():
        with catalogue.database.transaction():
            for root, source, digest in unsampled:
                sample = sample_of(stored_phrases(catalogue, root, source))
                catalogue.set_sample(root, source, digest, sample)


@dataclass
class Lineage:
    """Finds a file's earlier selves, in the catalogue as it was before this run began."""

    catalogue: Catalogue
    files: Callable[[str], dict[str, FileState]]  # by root
    holds: Callable[[str, str], bool]  # whether a root still has a source
    arrived: Callable[[], set[str]]  # the digests of the files that are new in this run

    def __post_init__(self) -> None:
        self._traces = self.catalogue.traces()

    def by_path(self, root: str, source: str) -> list[Past]:
        now = self.files(root).get(source)
        earlier = None if now and now.digest else self._departed.get(posixpath.join(root, source))
        return [Past("path", root, source, state) for state in (earlier, now) if state]

    def by_content(self, today: Statements, digest: str, phrases: Phrases) -> list[Past]:
        """The limited files with these bytes, or with much of this text."""
        traces = self._by_digest.get(digest, [])
        twins = [trace for trace in traces if self._concerns(trace, today)]
        pasts = [Past("bytes", t.root, t.source, t.state) for t in twins]
        if self._traces and any(map(today.stated.within, self._shown.get(digest, ()))):
            # This audience already sees an identical file, so a copy reveals nothing. Only a
            # limited file that moved here passes on its limit.
            return [past for past, twin in zip(pasts, twins, strict=True) if self._has_gone(twin)]
        if all(today.stated.within(limit) for limit in self._limits):
            return pasts
        # Phrases that this file already had are ignored, so that a limited draft which repeats them
        # does not restrict it.
        earlier = cache(lambda: stored_phrases(self.catalogue, today.root, today.source))
        alike = [t for t in self._alike(phrases(), earlier) if t.state.digest != digest]
        return pasts + [
            Past("text", t.root, t.source, t.state) for t in alike if self._concerns(t, today)
        ]

    def by_guess(self, today: Statements, digest: str) -> list[Past]:
        """For a new file that nothing else explains: the limited files that it may have been."""
        if not self._traces or digest in self._shown:
            return []
        is_new_root = not self.files(today.root)
        names_tenant = bool(today.own.tenant or today.folder.tenant)
        pasts = [
            past
            for past in self._lost
            # A root that is missing altogether is more often an unmounted drive than a rename.
            if (is_new_root or self.holds(past.root, ""))
            and (
                past.state.tenant == today.stated.tenant
                or (not names_tenant and (is_new_root or past.root == today.root))
            )
        ]
        return pasts + self._kept_folders.get((today.root, posixpath.dirname(today.source)), [])

    def outdated(self, today: Statements, state: FileState, phrases: Phrases) -> list[Trace]:
        """When a file is shown to more people: the traces of its earlier names and versions."""
        same = {*self._by_digest.get(state.digest, ()), *self._alike(phrases(), set)}
        return [
            trace
            for trace in same
            if self._has_gone(trace) or (trace.root, trace.source) == (today.root, today.source)
            if trace.state.tenant == state.tenant or trace.root == today.root
        ]

    def _concerns(self, trace: Trace, today: Statements) -> bool:
        """Whether a limited file's trace may restrict this file.

        Another tenant's does only if that file has gone, or is in the same root and this one names
        no tenant. Otherwise two tenants could not each be given the same file.
        """
        if trace.state.tenant == today.stated.tenant:
            return True
        names_tenant = today.own.tenant or today.folder.tenant
        return self._has_gone(trace) or (trace.root == today.root and not names_tenant)

    def _has_gone(self, trace: Trace) -> bool:
        """Whether the traced file was deleted or replaced by other text, and not just edited."""
        now = self.files(trace.root).get(trace.source)
        if now is None or not self.holds(trace.root, trace.source):
            return True
        if now.digest == trace.state.digest:
            return False
        later = (t for t in self._by_digest.get(now.digest, ()) if t.source == trace.source)
        shared = set(trace.sample).intersection(next((t.sample for t in later), ()))
        return len(shared) <= _SHARE * len(trace.sample)

    def _alike(self, phrases: set[int], earlier: Phrases) -> Iterator[Trace]:
        index = self._by_phrase
        if index.keys().isdisjoint(phrases):
            return
        known = earlier()
        ours = sorted(phrases - known)
        found = Counter(trace for phrase in ours for trace in index.get(phrase, ()))
        for trace, shared in found.items():
            # A full sample holds only the lowest hashes, so compare with ours in that range.
            is_full = len(trace.sample) == _SAMPLE
            count = bisect_right(ours, trace.sample[-1]) if is_full else len(ours)
            shorter = min(count, len(trace.sample) - len(known.intersection(trace.sample)))
            is_much = shared >= max(_FEWEST_AFTER, _SHARE * shorter)
            if is_much and (shared >= _FEWEST_BESIDE or self._has_gone(trace)):
                yield trace

    @cached_property
    def _departed(self) -> dict[str, FileState]:
        departed = self.catalogue.departed()
        return {posixpath.join(*place): state for place, state in departed.items()}

    @cached_property
    def _limits(self) -> set[Audience]:
        return {limit for trace in self._traces for limit in trace.state.limits}

    @cached_property
    def _by_digest(self) -> dict[str, list[Trace]]:
        found = defaultdict(list)
        for trace in self._traces:
            found[trace.state.digest].append(trace)
        return found

    @cached_property
    def _by_phrase(self) -> dict[int, list[Trace]]:
        found = defaultdict(list)
        for trace in self._traces:
            for phrase in trace.sample:
                found[phrase].append(trace)
        return found

    @cached_property
    def _read_files(self) -> list[Past]:
        return [
            Past("guess", root, source, state)
            for root in self.catalogue.roots()
            for source, state in self.files(root).items()
            if state.digest or state.kept
        ]

    @cached_property
    def _shown(self) -> dict[str, list[Audience]]:
        found = defaultdict(list)
        for file in self._read_files:
            if file.state.status == "indexed":
                found[file.state.digest].append(file.state.audience)
        return found

    @cached_property
    def _lost(self) -> list[Past]:
        """The limited files that have gone, and have not turned up unchanged."""
        limited = (file for file in self._read_files if file.state.limits)
        gone = [file for file in limited if not self.holds(file.root, file.source)]
        return _distinct(file for file in gone if file.state.digest not in self.arrived())

    @cached_property
    def _kept_folders(self) -> dict[tuple[str, str], list[Past]]:
        """Folders in which every file kept an earlier limit: probably limited ones, renamed."""
        folders = defaultdict(list)
        for file in self._read_files:
            folders[file.root, posixpath.dirname(file.source)].append(file)
        kept = (key for key, files in folders.items() if all(file.state.kept for file in files))
        return {key: _distinct(folders[key]) for key in kept}


def _distinct(pasts: Iterable[Past]) -> list[Past]:
    """One file for each distinct limit, since a folder of thousands may have gone."""
    return list({(p.root, p.state.limits, p.state.text): p for p in pasts}.values())
