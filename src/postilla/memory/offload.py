"""Keeping a long input out of the prompt, for the language model to fetch if it needs it."""

from postilla.memory.secrets import masked
from postilla.memory.values import clip, new_id, now, storable
from postilla.store.conversations import ConversationRows
from postilla.store.database import Database
from postilla.text.questions import asked_part
from postilla.types import Asker

LONG_CHARS = 2000
_PAGE_CHARS = 6000


class Offloads:
    def __init__(self, database: Database, asker: Asker, conversation: str | None) -> None:
        self._rows = ConversationRows(database, asker.tenant, asker.user)
        self._conversation = conversation

    def store(self, text: str) -> tuple[str, str]:
        """The input's opening and what it asks, and the note that tells where the rest is."""
        id = new_id()
        self._rows.add_offload(id, self._conversation, masked(storable(text)), now())
        short = f"{clip(text, 300)}\n{asked_part(text)[-500:]}"
        return short, f"(Shortened from {len(text)} characters: get_offloaded_memory, id {id}.)"

    def export(self) -> list[dict[str, str | None]]:
        """Those of every conversation."""
        return [dict(row) for row in self._rows.offloads()]

    def fetch(self, id: str, offset: int) -> str:
        if (text := self._rows.offload(storable(id), self._conversation)) is None:
            return "There is no stored input with that id."
        end = offset + _PAGE_CHARS
        return text[offset:end] + (f"\n(More from offset {end}.)" if end < len(text) else "")
