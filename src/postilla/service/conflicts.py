"""Where the documents in force that an administrator may see disagree with each other."""

import datetime as dt
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from typing import Any
from weakref import WeakKeyDictionary

from postilla.answer.contradictions import Finding, Texts, contradictions
from postilla.errors import NotFoundError
from postilla.service.changes import versions_of
from postilla.service.parts import Parts
from postilla.store.records import Audience, digest_of
from postilla.store.versions import Versions
from postilla.types import Asker, Citation

_BATCH = 200  # pairs between saves, so that a run which is cut short loses little
_NOTICEABLE = 100  # pairs
# A home's last result, with all that it depends on. The page asks for it at each visit.
_last: WeakKeyDictionary[Parts, tuple[object, list["Conflict"]]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Conflict:
    """Its id stands for the two quotes, so a dismissal ends when either is edited."""

    id: str
    sides: tuple[Citation, Citation]
    figures: tuple[str, ...]  # the two that differ, in the order of `sides`; or none
    score: float
    dismissed: bool = False

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def conflicts(parts: Parts, admin: Asker, with_dismissed: bool) -> list[Conflict]:
    """The likeliest first."""
    versions, today = versions_of(parts), dt.date.today().isoformat()
    revisions = [
        one.revision
        for one in versions.current(admin.tenant)
        if Audience.of(one.document).admits(admin)
        and one.state(today) == "in_force"
        and not one.is_copy
    ]
    state = revisions, parts.catalogue.stamp()
    known, found = _last.get(parts, (None, []))
    if known != state:
        found = _found(parts, versions, revisions, admin.tenant)
        _last[parts] = state, found
    dismissed = versions.dismissed(admin.tenant)
    marked = (replace(one, dismissed=one.id in dismissed) for one in found)
    return [one for one in marked if with_dismissed or not one.dismissed]


def dismiss(parts: Parts, tenant: str, id: str, is_dismissed: bool) -> None:
    versions = versions_of(parts)
    if id not in versions.dismissed(tenant) and not versions.scores([_key(tenant, id)]):
        raise NotFoundError("No conflict has that id. `postilla conflicts` lists them.")
    versions.set_dismissed(tenant, id, is_dismissed)


def _found(
    parts: Parts, versions: Versions, revisions: Sequence[int], tenant: str
) -> list[Conflict]:
    catalogue = parts.catalogue
    documents = [
        replace(one, document=catalogue.located(one.document))
        for one in map(catalogue.stored, revisions)
        if one
    ]
    has_warned, release = False, version("postilla")  # a release may tune a model afresh

    def remembered(
        task: str, pairs: Sequence[Texts], compute: Callable[[Sequence[Texts]], Sequence[float]]
    ) -> list[float]:
        nonlocal has_warned
        keys = [_key(release, task, *pair) for pair in pairs]
        scores = versions.scores(keys)
        new = list(
            {k: pair for k, pair in zip(keys, pairs, strict=True) if k not in scores}.items()
        )
        if len(new) > _NOTICEABLE and not has_warned:
            parts.notify("Comparing sentences. It may take minutes; the next run is quicker.")
            has_warned = True
        for start in range(0, len(new), _BATCH):
            batch = dict(new[start : start + _BATCH])
            computed = dict(zip(batch, compute(list(batch.values())), strict=True))
            versions.keep_scores(computed)
            scores |= computed
        return [scores[key] for key in keys]

    findings = contradictions(documents, parts.models(), remembered) if len(documents) > 1 else []
    found = list({one.id: one for one in map(_conflict, findings)}.values())
    # On record, so that a dismissal can tell a mistyped id without comparing everything again.
    versions.keep_scores({_key(tenant, one.id): one.score for one in found})
    return found


def _conflict(finding: Finding) -> Conflict:
    first, second = (
        Citation.of(f"doc-{number}", rule.unit.hit.document, rule.unit.excerpt)
        for number, rule in enumerate(finding.pair.rules, 1)
    )
    id = _key(*sorted(rule.text for rule in finding.pair.rules))[:12]
    return Conflict(id, (first, second), finding.figures, round(finding.score, 3))


def _key(*texts: str) -> str:
    return digest_of(json.dumps(texts).encode())
