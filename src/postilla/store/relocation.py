"""Adjusts a restored index.db to its new home, and to the limits that were set since its day."""

import json
import uuid
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from postilla.store.catalogue import Catalogue
from postilla.store.database import insert_all
from postilla.store.records import Audience, FileState

_NARROWED = "It has been limited since the backup, and that limit holds. Ingest it again."


def relocate(catalogue: Catalogue, old_home: Path, new_home: Path) -> None:
    """Folders inside the home move with it. Documents keep their ids, which citations hold."""
    with catalogue.database.transaction() as db:
        for old in {*catalogue.roots(), *(root for root, _ in catalogue.scopes())}:
            if Path(old).is_relative_to(old_home) and not catalogue.is_upload(old):
                new = str(new_home / Path(old).relative_to(old_home))
                for table in ("scopes", "files"):
                    db.execute(f"UPDATE {table} SET root = ? WHERE root = ?", [new, old])
                rows = db.execute("SELECT revision, json FROM documents WHERE root = ?", [old])
                for revision, values in rows.fetchall():
                    db.execute(
                        "UPDATE documents SET root = ?, json = ? WHERE revision = ?",
                        [new, json.dumps(json.loads(values) | {"root": new}), revision],
                    )
        # A Qdrant server may have moved on since the backup; a new generation rebuilds it.
        if manifest := catalogue.manifest():
            catalogue.set_manifest(replace(manifest, generation=uuid.uuid4().hex))


def take_limits(restored: Catalogue, later: Catalogue) -> None:
    """Carry over what the backup's own home has limited since. Nothing is widened."""
    ours, theirs = restored.manifest(), later.manifest()
    if not (ours and theirs and ours.home == theirs.home):
        return  # another home has taken its place
    with restored.database.transaction() as db:
        for table, key in (("traces", 3), ("departed", 2)):
            same = " AND ".join(f"{column} = ?" for column in ("root", "source", "digest")[:key])
            rows = later.database.rows(f"SELECT * FROM {table}")
            db.executemany(f"DELETE FROM {table} WHERE {same}", [[*row][:key] for row in rows])
            insert_all(db, table, rows)
        scopes = restored.scopes()
        for place, options in later.scopes().items():
            old = scopes.get(place, {"idle": True})  # its files wait for an ingest that names it
            groups = Audience("", tuple(options.get("groups", ())))
            is_narrower = not Audience("", tuple(old.get("groups", ()))).within(groups)
            if is_narrower and not restored.is_upload(place[0]):
                old = old | {"groups": options["groups"]}
            if "tenant" in options and not restored.is_upload(place[0]):
                old = old | {"tenant": options["tenant"]}
            if old.keys() - {"idle"}:
                restored.set_scope(*place, old)
        files = {(r, name): state for r in later.roots() for name, state in later.files(r).items()}
        narrow(restored, later.departed() | files)


def narrow(restored: Catalogue, later: Mapping[tuple[str, str], FileState]) -> None:
    """Hold each document to the limits of its later state: at its path, or else by its bytes."""
    by_digest = defaultdict(list)
    for state in later.values():
        by_digest[state.digest].append(state)
    with restored.database.transaction():
        for root in restored.roots():
            for source in restored.chunk_counts(root):
                old = restored.file(root, source)
                assert old
                here = later.get((root, source))
                states = [here] if here else by_digest[old.digest]
                limits = tuple(limit for state in states for limit in state.limits)
                if not all(map(old.audience.within, limits)):
                    _hold(restored, root, source, old, limits)
        restored.settle()


def _hold(
    restored: Catalogue, root: str, source: str, old: FileState, limits: tuple[Audience, ...]
) -> None:
    audience: Audience | None = old.audience
    for limit in limits:
        audience = audience and audience.shared_with(limit)
    # With no context, the next ingest reads the file and decides afresh.
    state = replace(old, context="", kept=True, own_groups=True)
    if audience:
        restored.set_audience(root, source, audience)
        state = replace(state, groups=audience.groups, warnings=(*old.warnings, _NARROWED))
    else:
        restored.drop_documents(root, source)
        state = replace(state, status="failed", reason=_NARROWED, held=limits)
    restored.set_file(root, source, state)
