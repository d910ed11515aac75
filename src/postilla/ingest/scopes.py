"""The paths that were ingested, and the options that each of them keeps from run to run."""

import os
import posixpath
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from postilla.errors import UsageError
from postilla.ingest.audience import said
from postilla.ingest.sources import IsExcluded, rclone
from postilla.ingest.sources.folder import Folder, inside, matcher
from postilla.settings import DEFAULT_TENANT
from postilla.store.home import UPLOADS_FOLDER
from postilla.store.records import Audience, Said
from postilla.text.markers import one_line

# Marks a scope that was removed or has moved. It is not listed, but its limits await its return.
IDLE = "idle"
# For one file: the metadata that an administrator has set, and the tenant that has removed it.
ROW, REMOVED = "row", "removed"


@dataclass(frozen=True)
class Options:
    """None is "not said", and leaves what an earlier run or an outer folder said."""

    tenant: str | None = None
    groups: tuple[str, ...] | None = None  # empty: everyone in the tenant, on purpose
    exclude: tuple[str, ...] | None = None

    @property
    def audience(self) -> Said:
        return said(self.tenant, self.groups)


class Scope(NamedTuple):
    """A root folder, or only one file or subfolder of it. A remote's root is `NAME:PATH`."""

    root: str
    only: str = ""

    @property
    def path(self) -> Path:
        return Path(rclone.joined(self.root, self.only))

    @property
    def is_remote(self) -> bool:
        return rclone.is_remote(self.root)

    @property
    def prefix(self) -> str:
        """`only` is spelt as on disk; this is how sources spell it."""
        return unicodedata.normalize("NFC", self.only)

    def covers(self, source: str) -> bool:
        return not self.only or f"{source}/".startswith(f"{self.prefix}/")

    def contains(self, other: "Scope") -> bool:
        return other.root == self.root and self.covers(other.prefix)

    def within(self, source: str) -> str:
        """A source that it covers, as a path from this scope; empty for the scope itself."""
        return source[len(self.prefix) + 1 :] if self.only else source

    def joined(self, name: str) -> str:
        """The reverse of `within`."""
        return posixpath.join(self.prefix, name).rstrip("/")


class Scopes:
    """No file belongs to two roots, or a second one could show it to more people."""

    def __init__(self, stored: Mapping[tuple[str, str], Mapping[str, Any]]) -> None:
        self.options = {Scope(*key): dict(options) for key, options in stored.items()}
        self._commands: dict[Scope, Said] = {}

    def active(self) -> list[Scope]:
        return [scope for scope, options in self.options.items() if IDLE not in options]

    def scope_of(self, given: str | Path) -> Scope:
        """A root keeps the name that it was given, so a link that is repointed is followed."""
        path = Path(os.path.abspath(Path(given).expanduser()))  # noqa: PTH100
        if one_line(str(path)) != str(path) or not str(given).strip():
            raise UsageError(f"The path {str(given)!r} cannot be stored. Rename it.")
        outer = [scope for scope in self.options if _inside(path, scope.path) is not None]
        if outer:
            root = min(outer, key=self._precedence).root
            scope = Scope(root, inside(path, Path(root)) or "")
        else:
            scope = Scope(str(path)) if path.is_dir() else Scope(str(path.parent), path.name)
        if scope not in self.options and not Folder(Path(scope.root)).locate(scope.only):
            raise UsageError(f"{path} does not exist. Name a folder or a file of documents.")
        return scope

    def remote_scope_of(self, address: str, options: Options) -> Scope:
        if one_line(address) != address:
            raise UsageError(f"The path {address!r} cannot be stored. Rename it.")
        path = Path(address)
        outer = [scope for scope in self.options if _inside(path, scope.path) is not None]
        if options.groups is None and all(IDLE in self.options[scope] for scope in outer):
            raise UsageError(
                f"The first ingest of {address} needs --group NAME, or --everyone. The drive's own "
                "permissions are not read, so you must say who may see its files."
            )
        # Many drives ignore case, and a second spelling would be a second root of the same files.
        for known in (scope.path for scope in self.active() if scope.is_remote):
            folded = Path(address.casefold()), Path(str(known).casefold())
            if _overlap(*folded) and not _overlap(path, known):
                raise UsageError(f"{known} was ingested before. Write {address} with its capitals.")
        if outer:
            root = min(outer, key=self._precedence).root
            return Scope(root, rclone.inside(address, root) or "")
        return Scope(address) if rclone.is_folder(address) else Scope(*rclone.split(address))

    def remember(self, scope: Scope, exclude: Sequence[str] | None = None) -> None:
        """Patterns add up, or a second one would bring back what the first kept out."""
        options = self.options.setdefault(scope, {})
        if exclude is not None:
            earlier = [pattern for pattern in options.get("exclude", ()) if pattern not in exclude]
            options["exclude"] = [*earlier, *exclude]

    def state(self, scope: Scope, flags: Said, *, is_file: bool, is_first: bool) -> None:
        """Store a command's --tenant and --group, and note which limits they may lift.

        A scheduled job repeats its options without anyone deciding anything. So they lift a limit
        only if they are new, if they name the file itself, or if they are --everyone.
        """
        options = self.options.setdefault(scope, {})
        options.pop(IDLE, None)
        tenant, groups = flags
        earlier = said(options.get("tenant"), options.get("groups"))
        # A new --group for a whole root is mostly meant to narrow it, not to open what it holds.
        is_aimed = set(groups or ()) != set(earlier.groups or ()) and (scope.only or is_first)
        self._commands[scope] = Said(
            tenant if is_file or tenant != earlier.tenant else None,
            groups if is_file or is_aimed or groups == () else None,
        )
        if tenant is not None:
            options["tenant"] = tenant
        if groups is not None:
            options["groups"] = list(groups)
        # Opening a part of an open folder must not exempt it from a later limit on the folder.
        if groups == () and scope.only and not self._inherited(scope).groups:
            del options["groups"]

    def audience_for(self, root: str, source: str) -> Said:
        """The tenant and groups of the nearest folder that names them."""
        merged: dict[str, Any] = {}
        for scope in _above(root, source):
            merged |= self.options.get(scope, {})
        return said(merged.get("tenant"), merged.get("groups"))

    def of_file(self, root: str, source: str) -> Scope:
        """The scope of that file alone, in the spelling that is stored if there is one."""
        spellings = (Scope(root, unicodedata.normalize(form, source)) for form in ("NFD", "NFC"))
        return next((scope for scope in spellings if scope in self.options), Scope(root, source))

    def own_options(self, root: str, source: str) -> Mapping[str, Any]:
        return self.options.get(self.of_file(root, source), {})

    def command_for(self, root: str, source: str) -> Said:
        command = Said()
        for scope in _above(root, source) if self._commands else ():
            command = self._commands.get(scope, Said()).over(command)
        return command

    def excluder(self, root: str, everywhere: Sequence[str]) -> IsExcluded:
        """Patterns count from the folder that they were given for; the setting's, from the root."""
        patterns = {s: o.get("exclude", ()) for s, o in self.options.items() if s.root == root}
        patterns[Scope(root)] = (*everywhere, *patterns.get(Scope(root), ()))
        matchers = {scope: matcher(given) for scope, given in patterns.items() if given}
        return lambda source: any(
            scope.covers(source) and matches(scope.within(source))
            for scope, matches in matchers.items()
        )

    def absorb(self, outer: Scope, home: Path, holds: Callable[[str], bool]) -> dict[Scope, Scope]:
        """Make the roots inside this scope parts of it. Returns each part's earlier self."""
        absorbed = {}
        for scope in list(self.options):
            if scope.root == outer.root or _inside(scope.path, outer.path) is None:
                continue
            part = Scope(outer.root, _inside(scope.path, Path(outer.root)) or "")
            if holds(part.prefix) and _inside(scope.path, home.absolute()) is None:
                self.options[part] = self.options.pop(scope) | self.options.get(part, {})
                absorbed[part] = scope
        return absorbed

    def wake(self, outer: Scope, holds: Callable[[str], bool]) -> None:
        for scope, options in self.options.items():
            if IDLE in options and scope != outer and outer.contains(scope) and holds(scope.prefix):
                del options[IDLE]

    def follow_moves(
        self,
        outer: Scope,
        known: Collection[str],
        new: Collection[str],
        contents: Callable[[Scope], Mapping[str, str]],
        digest: Callable[[str], str],
        tenant: str | None,
    ) -> dict[Scope, Scope]:
        """Give a renamed or moved folder its options back. Returns each one's earlier self.

        A folder that has gone is found again in a new one that holds half of its file names, with
        at least one file unchanged. `contents` gives a missing folder's digests by name.
        """
        moved: dict[Scope, Scope] = {}
        for old in sorted(self.active(), key=lambda scope: len(scope.path.parts)):
            names = {} if any(s.contains(old) for s in moved.values()) else contents(old)
            place = _place_of(names, outer, new) if names else None
            if place is None or place in moved or any(map(place.covers, known)):
                continue
            arrived = [place.within(source) for source in new if place.covers(source)]
            is_proven = any(digest(place.joined(n)) == names[n] for n in arrived if n in names)
            if is_proven and self._may_carry(old, place, set(arrived) <= names.keys(), tenant):
                self._carry(old, place)
                moved[place] = old
        return moved

    def follow_renames(
        self, root: str, gone: Mapping[str, str], new: Collection[str], digest: Callable[[str], str]
    ) -> None:
        """What an admin set for a file follows its bytes, or a rename would undo an expiry.

        `gone` has the digest of each source that has left the root.
        """
        rows = {gone[old]: row for old in gone if (row := self.own_options(root, old).get(ROW))}
        for source in new if rows else ():
            if row := rows.get(digest(source)):
                self.options.setdefault(self.of_file(root, source), {})[ROW] = dict(row)

    def lost(self, root: str, gone: Sequence[str], holds: Callable[[str], bool]) -> Iterator[str]:
        for scope, options in self.options.items():
            had_files = scope.root == root and has_limit(options) and any(map(scope.covers, gone))
            if had_files and not holds(scope.prefix):
                yield (
                    f"{scope.path} had its own --group or --tenant, and is gone. If it was "
                    "renamed, ingest the new name with them too."
                )

    def _precedence(self, scope: Scope) -> tuple[bool, bool, int]:
        """The outermost root takes over those in it. Uploads, wherever they lie, stay apart."""
        is_upload = Path(scope.root).parent.name == UPLOADS_FOLDER
        return not is_upload, IDLE in self.options[scope], len(str(Path(scope.root).resolve()))

    def _inherited(self, scope: Scope) -> Said:
        if not scope.only:
            return Said()
        return self.audience_for(scope.root, posixpath.dirname(scope.prefix))

    def _may_carry(self, old: Scope, place: Scope, is_exact: bool, tenant: str | None) -> bool:
        """Options never follow a folder to a place that is meant for other people."""
        before = self.audience_for(old.root, old.prefix)
        there = self._inherited(place)
        if (tenant or there.tenant) not in (None, before.tenant or DEFAULT_TENANT):
            return False
        if Audience("", before.groups or ()).within(Audience("", there.groups or ())):
            return True
        return is_exact and there.groups == self._inherited(old).groups

    def _carry(self, old: Scope, place: Scope) -> None:
        carried = {
            Scope(place.root, place.joined(old.within(scope.prefix))): dict(options)
            for scope, options in self.options.items()
            if old.contains(scope)
        }
        before, there = self.audience_for(old.root, old.prefix), self._inherited(place)
        if before.tenant != there.tenant and before.tenant:
            carried[place]["tenant"] = before.tenant
        if before.groups != there.groups and before.groups:
            carried[place]["groups"] = list(before.groups)
        for scope, options in carried.items():
            own = self.options.get(scope, {})
            patterns = [*options.get("exclude", ()), *own.get("exclude", ())]
            self.options[scope] = options if IDLE in own else options | own
            if patterns:
                self.options[scope]["exclude"] = list(dict.fromkeys(patterns))


def has_limit(options: Mapping[str, Any]) -> bool:
    return bool(options.get("groups") or options.get("tenant"))


def outermost(scopes: Sequence[Scope]) -> list[Scope]:
    """Without those that another of the same root covers."""
    unique = dict.fromkeys(scopes)
    return [
        scope
        for scope in unique
        if not any(
            s in unique and s.prefix != scope.prefix for s in _above(scope.root, scope.prefix)
        )
    ]


def _inside(path: Path, folder: Path) -> str | None:
    if rclone.is_remote(path) != rclone.is_remote(folder):
        return None
    return rclone.inside(str(path), str(folder)) if rclone.is_remote(path) else inside(path, folder)


def _overlap(one: Path, other: Path) -> bool:
    return _inside(one, other) is not None or _inside(other, one) is not None


def _above(root: str, source: str) -> Iterator[Scope]:
    """The scopes that could cover a source, from the root down, in both Unicode spellings."""
    parts = source.split("/")
    for only in ("/".join(parts[:depth]) for depth in range(len(parts) + 1)):
        for spelling in dict.fromkeys((only, unicodedata.normalize("NFD", only))):
            yield Scope(root, spelling)


def _place_of(names: Collection[str], outer: Scope, new: Collection[str]) -> Scope | None:
    votes: Counter[str] = Counter()
    for parts in (source.split("/") for source in new):
        cuts = (depth for depth in range(len(parts)) if "/".join(parts[depth:]) in names)
        votes.update("/".join(parts[:depth]) for depth in cuts)
    best = next((place for place, _ in votes.most_common() if outer.covers(place)), None)
    return Scope(outer.root, best) if best is not None and 2 * votes[best] >= len(names) else None
