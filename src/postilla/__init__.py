"""Postilla answers questions about policy documents, and shows the sentence behind each answer.

The names below are the public interface. Every module inside the package is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from postilla.errors import NotFoundError, PostillaError, UsageError
    from postilla.service.app import Postilla
    from postilla.types import (
        Answer,
        Asker,
        Citation,
        Filters,
        Hit,
        IngestReport,
        Link,
        Message,
        Verdict,
    )

__all__ = [
    "Answer",
    "Asker",
    "Citation",
    "Filters",
    "Hit",
    "IngestReport",
    "Link",
    "Message",
    "NotFoundError",
    "Postilla",
    "PostillaError",
    "UsageError",
    "Verdict",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `postilla --help` and the file reader start at once.
    if name not in __all__:
        raise AttributeError(f"module 'postilla' has no attribute {name!r}")
    home = "service.app" if name == "Postilla" else "errors" if "Error" in name else "types"
    return getattr(import_module(f"postilla.{home}"), name)
