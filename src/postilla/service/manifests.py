"""Chooses the models and chunk settings that a new or rebuilt index gets."""

import uuid
from collections.abc import Mapping

from postilla.service.parts import Parts
from postilla.store.records import Manifest
from postilla.text.language import NAMES

# The multilingual models are slower and weaker in English, so a stray page does not call for them.
_FOREIGN_SHARE = 0.05


def new_manifest(parts: Parts, languages: Mapping[str, int], old: Manifest | None) -> Manifest:
    """`languages` counts documents. A setting that was not given keeps its value from `old`."""
    settings = parts.settings
    family: str = settings.models
    if family == "auto":
        foreign = {code: count for code, count in languages.items() if code != "en"}
        needed = sum(foreign.values()) >= max(1, _FOREIGN_SHARE * sum(languages.values()))
        family = "multilingual" if needed else "english"
        if needed:
            names = " and ".join(NAMES.get(code, code) for code in sorted(foreign))
            parts.notify(f"Some documents are in {names}, so the multilingual models are used.")
    models = parts.models_for(family, old.embedder if old and old.family == family else "")
    return Manifest(
        family=family,
        embedder=models.names.embedder,
        dimension=models.embedder.embed_documents(["size"]).shape[1],
        chunk_words=(old if old and "chunk_words" not in settings.given else settings).chunk_words,
        chunk_overlap=(
            old if old and "chunk_overlap" not in settings.given else settings
        ).chunk_overlap,
        home=old.home if old else uuid.uuid4().hex,
        generation=uuid.uuid4().hex,
    )


def language_warning(manifest: Manifest, languages: Mapping[str, int]) -> str | None:
    """A warning if documents in other languages were added to an index with English models."""
    foreign = sum(count for code, count in languages.items() if code != "en")
    if not foreign or manifest.family != "english":
        return None
    return (
        f"{foreign} of these documents are not in English, but the index uses English models, so "
        "mostly keywords will find them. To change that: `postilla reindex --models multilingual`."
    )
