"""The models that one home uses, each loaded when it is first needed."""

import math
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from postilla.errors import ModelError
from postilla.models.cross_encoder import CrossEncoder, Reader
from postilla.models.embedder import Embedder, LocalEmbedder, OpenAIEmbedder
from postilla.models.loading import load_network
from postilla.models.network import Kind, Network
from postilla.models.weights import Features, Weights
from postilla.settings import Settings
from postilla.types import Notify

T = TypeVar("T")


@dataclass(frozen=True)
class ModelNames:
    embedder: str
    reranker: str
    chooser: str = "mixedbread-ai/mxbai-rerank-xsmall-v1"
    reader: str = "deepset/tinyroberta-squad2"
    entailment: str = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
    multilingual_entailment: str = "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"


DEFAULTS = {
    "english": ModelNames("intfloat/e5-small-v2", "cross-encoder/ms-marco-MiniLM-L6-v2"),
    "multilingual": ModelNames(
        "ibm-granite/granite-embedding-97m-multilingual-r2",
        "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1",
    ),
}
# Matches a claim to sentences in another language. The thresholds for that suit only this model.
_PARAPHRASE_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def model_names(settings: Settings, family: str, embedder: str = "") -> ModelNames:
    """The family's defaults, overridden by the index's own `embedder`, then by the settings."""
    defaults = DEFAULTS[family]
    return ModelNames(
        settings.embedder or embedder or defaults.embedder,
        settings.reranker or defaults.reranker,
        settings.chooser or defaults.chooser,
        settings.reader or defaults.reader,
        settings.entailment or defaults.entailment,
        settings.multilingual_entailment or defaults.multilingual_entailment,
    )


class Models:
    def __init__(self, names: ModelNames, settings: Settings, notify: Notify) -> None:
        self.names = names
        self.weights = Weights(settings.weights)
        self._settings = settings
        self._notify = notify
        self._loaded: dict[str, Any] = {}
        self._locks: dict[str, threading.Lock] = {}

    @property
    def embedder(self) -> Embedder:
        name = self.names.embedder
        if name.startswith(("text-embedding-", "openai:")):
            return self._once("embedder", lambda: OpenAIEmbedder(name.removeprefix("openai:")))
        return self._once("embedder", lambda: LocalEmbedder(self._load(name, "embedder")))

    @property
    def reranker(self) -> CrossEncoder:
        name = self.names.reranker
        return self._once("reranker", lambda: CrossEncoder(self._load(name, "cross-encoder")))

    @property
    def chooser(self) -> CrossEncoder | None:
        """A slower, better cross-encoder for the few English passages that may be quoted."""
        if (name := self.names.chooser) == "none":
            return None
        return self._once("chooser", lambda: CrossEncoder(self._load(name, "cross-encoder")))

    @property
    def entailment(self) -> CrossEncoder:
        return self._once("entailment", lambda: self._checker(self.names.entailment))

    @property
    def multilingual_entailment(self) -> CrossEncoder | None:
        """None when it is switched off or cannot be had; claims then get a weaker check."""

        def load() -> CrossEncoder | None:
            try:
                return None if name == "none" else self._checker(name)
            except ModelError as error:
                self._notify(f"{error} Until then, text that is not English gets a weaker check.")
                return None

        name = self.names.multilingual_entailment
        return self._once("multilingual entailment", load)

    @property
    def multilingual_embedder(self) -> Embedder:
        name = _PARAPHRASE_EMBEDDER
        if name == self.names.embedder:
            return self.embedder
        return self._once("multilingual", lambda: LocalEmbedder(self._load(name, "embedder")))

    @property
    def reader(self) -> Reader | None:
        if self.names.reader == "none":
            return None
        return self._once("reader", lambda: Reader(self._load(self.names.reader, "reader")))

    def trusted(self, features: Features, fitted_on: Mapping[str, str]) -> Features:
        """The features, with NaN for each that comes from another model than in `fitted_on`.

        The weights know only the scale of the scores that they were fitted on.
        """
        others = tuple(role for role, own in fitted_on.items() if getattr(self.names, role) != own)
        return {name: math.nan if name.startswith(others) else x for name, x in features.items()}

    def preload(self, *roles: str) -> None:
        """Start loading models that are about to be needed, while the caller does other work."""

        def load() -> None:
            with suppress(ModelError):  # it is raised again where the model is used
                for role in waiting:
                    getattr(self, role)

        if waiting := [role for role in roles if role not in self._locks]:
            threading.Thread(target=load, name="preload").start()

    def _checker(self, name: str) -> CrossEncoder:
        """An entailment model. It always gets the shipped tuning, whatever `weights` is set to."""
        tuning = Weights("").tuning(name)
        return CrossEncoder(
            load_network(name, "cross-encoder", self._settings, self._notify, tuning, singly=True)
        )

    def _load(self, name: str, kind: Kind) -> Network:
        return load_network(name, kind, self._settings, self._notify, self.weights.tuning(name))

    def _once(self, role: str, build: Callable[[], T]) -> T:
        with self._locks.setdefault(role, threading.Lock()):
            if role not in self._loaded:
                self._loaded[role] = build()
            model: T = self._loaded[role]
            return model
