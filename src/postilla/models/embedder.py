"""Text to unit vectors."""

import os
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from tokenizers import Encoding

from postilla.errors import ModelError
from postilla.models.network import SPARE_TOKENS, Network, windows


class Embedder(Protocol):
    def embed_documents(self, texts: Sequence[str]) -> np.ndarray:
        """One float32 row of length 1 for each text."""

    def embed_queries(self, texts: Sequence[str]) -> np.ndarray: ...


class LocalEmbedder:
    """A text over the model's token limit gets the mean vector of its pieces."""

    def __init__(self, network: Network) -> None:
        self._network = network

    def embed_documents(self, texts: Sequence[str]) -> np.ndarray:
        return self._embed(texts, self._network.card.document_prefix)

    def embed_queries(self, texts: Sequence[str]) -> np.ndarray:
        return self._embed(texts, self._network.card.query_prefix)

    def _embed(self, texts: Sequence[str], prefix: str) -> np.ndarray:
        if not texts:
            return np.zeros((0, 0), np.float32)
        pieces = [self._pieces(text, prefix) for text in texts]
        vectors = iter(self._network.run([piece for group in pieces for piece in group]))
        sums = np.array([sum(next(vectors) for _ in group) for group in pieces], np.float32)
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))

    def _pieces(self, text: str, prefix: str) -> list[Encoding]:
        tokenizer, limit = self._network.tokenizer, self._network.card.max_tokens
        whole = tokenizer.encode(prefix + text)
        if len(whole) <= limit:
            return [whole]
        lead = tokenizer.encode(prefix, add_special_tokens=False)
        parts = windows(tokenizer, text, limit - len(lead) - SPARE_TOKENS)
        return [tokenizer.post_process(Encoding.merge([lead, part])) for part in parts]


class OpenAIEmbedder:
    """Embeddings from OpenAI, or from any endpoint that OPENAI_BASE_URL names."""

    _BATCH = 128
    # With the client's growing pauses, these outlast a limit that is counted by the minute.
    _INGEST_RETRIES = 15

    def __init__(self, name: str) -> None:
        import openai

        if not (os.environ.get("OPENAI_API_KEY") or os.environ.get("OPENAI_BASE_URL")):
            raise ModelError(f"The embedder {name} needs a key. Set OPENAI_API_KEY.")
        self._name = name
        self._client = openai.OpenAI(api_key=os.environ.get("OPENAI_API_KEY") or "none", timeout=60)

    def embed_documents(self, texts: Sequence[str]) -> np.ndarray:
        return self._embed(texts, self._client.with_options(max_retries=self._INGEST_RETRIES))

    def embed_queries(self, texts: Sequence[str]) -> np.ndarray:
        return self._embed(texts, self._client)

    def _embed(self, texts: Sequence[str], client: Any) -> np.ndarray:
        import openai

        rows = []
        try:
            for start in range(0, len(texts), self._BATCH):
                batch = list(texts[start : start + self._BATCH])
                reply = client.embeddings.create(model=self._name, input=batch)
                rows += [row.embedding for row in sorted(reply.data, key=lambda row: row.index)]
        except openai.RateLimitError as error:
            raise ModelError(
                f"{self._name} gave no embeddings: its rate limit or quota was reached. "
                "Repeat the command later; an ingest goes on from where it stopped."
            ) from error
        except openai.OpenAIError as error:
            raise ModelError(
                f"{self._name} gave no embeddings ({type(error).__name__}). "
                "Check OPENAI_API_KEY and OPENAI_BASE_URL."
            ) from error
        vectors = np.array(rows, np.float32).reshape(len(texts), -1 if texts else 0)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
