"""Keeps a policy in force when its file is replaced by a version that takes effect later.

The file then gives two documents, and the new one supersedes the previous one on its first day.
"""

import datetime as dt
from collections.abc import Iterator, Mapping
from dataclasses import replace

from postilla.ingest.preparation import Outcome
from postilla.store.catalogue import Catalogue
from postilla.store.records import PREVIOUS, Audience, Content, previous_id


def with_previous_versions(outcome: Outcome, catalogue: Catalogue) -> Outcome:
    if not outcome.contents:
        return outcome
    today = dt.date.today().isoformat()
    own = [content for content in outcome.contents if not content.is_previous]
    is_waiting = any((content.document.effective or "") > today for content in own)
    earlier = catalogue.contents(outcome.root, outcome.source) if is_waiting else ()
    stored = {content.document.source: content for content in earlier}
    contents = tuple(one for new in own for one in _with_previous(new, stored, today))
    return replace(outcome, contents=contents)


def notices(outcome: Outcome) -> Iterator[str]:
    for document in (content.document for content in outcome.contents or ()):
        if document.source + PREVIOUS in document.supersedes:
            yield (
                f"{document.source} takes effect on {document.effective}. Its previous version "
                "stays in force until then."
            )


def _with_previous(new: Content, stored: Mapping[str, Content], today: str) -> Iterator[Content]:
    document, name = new.document, new.document.source + PREVIOUS
    others = tuple(older for older in document.supersedes if older != name)
    old = stored.get(document.source)
    if old is None or (old.document.effective or "") > today or old.texts == new.texts:
        old = stored.get(name)
    # The old text is shown only to people who may see both versions.
    audience = Audience.of(old.document).shared_with(Audience.of(document)) if old else None
    if old is None or audience is None or (document.effective or "") <= today:
        yield replace(new, document=replace(document, supersedes=others))
        return
    yield replace(new, document=replace(document, supersedes=(*others, name)))
    id = previous_id(document.id)
    yield replace(old, document=replace(old.document, id=id, source=name, groups=audience.groups))
