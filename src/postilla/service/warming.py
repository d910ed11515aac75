"""Does the slow part of a first question ahead of time."""

from postilla.service.parts import Parts
from postilla.service.request import Request
from postilla.service.searching import search
from postilla.types import Asker, Filters


def warm(parts: Parts) -> None:
    chat, manifest = parts.chat, parts.manifest()
    if not manifest or not manifest.languages:  # the first documents choose the models
        return
    search(parts, Request("leave", Asker(""), Filters(), ()), 1)
    roles = ["chooser", "reader"] if "en" in manifest.languages else []
    if chat:
        roles.append("entailment")
        if manifest.family == "multilingual":
            roles.append("multilingual_entailment")
    for role in roles:
        getattr(parts.models(manifest), role)
