"""Settings, from arguments, then POSTILLA_* variables, then postilla.toml in the home.

A plain dataclass rather than pydantic-settings, whose import alone is a sixth of a cold `ask`.
"""

import difflib
import math
import os
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from postilla.errors import UnreadableFileError, UsageError

FILE_NAME = "postilla.toml"
_PREFIX = "POSTILLA_"
DEFAULT_TENANT = "default"
SECRETS = ("oidc_client_secret", "database_url")  # kept out of messages and backups
_POSTGRESQL = ("postgresql://", "postgres://")
_SWITCHES = dict.fromkeys(("true", "on", "yes", "1"), True) | dict.fromkeys(
    ("false", "off", "no", "0"), False
)


def _between(default: float, low: float, high: float) -> Any:
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class Settings:
    """An empty string means "not set".

    scripts/write_references.py writes the tables of docs/settings.md from the headings, fields
    and descriptions below, so links in them are relative to docs/.
    """

    home: Path = Path(".postilla")
    given: frozenset[str] = frozenset()  # the settings that were not left at their default

    # Models
    models: Literal["auto", "english", "multilingual"] = "auto"
    """The family of models; `auto` [chooses at the first ingest](ingest.md#languages)"""
    embedder: str = ""
    """Any sentence-transformers name or folder. `text-embedding-3-small` or `openai:NAME` sends
    your documents to that endpoint."""
    reranker: str = ""
    """Any cross-encoder"""
    chooser: str = ""
    """A second cross-encoder, for the few English passages that may be quoted, or `none`"""
    reader: str = ""
    """An extractive reader, or `none`"""
    entailment: str = ""
    """Checks English claims"""
    multilingual_entailment: str = ""
    """Checks other claims; `none` uses a weaker check"""
    weights: str = ""
    """A folder of [the judge's weights](judge.md#rebuilding-the-weights), in place of the shipped
    ones"""
    device: str = "auto"
    """`cpu`, `cuda` or `mps`. `auto` takes an NVIDIA GPU if PyTorch can use one."""
    threads: int = _between(0, 0, 256)
    """Inferences at a time; 0 is one for each core, within a container's CPU quota"""

    # Ingest
    chunk_words: int = _between(450, 200, 500)
    """The wanted size of a chunk"""
    chunk_overlap: float = _between(0.12, 0.1, 0.2)
    """The share repeated from the chunk before"""
    exclude: tuple[str, ...] = ()
    """Files to leave out, as patterns like those of `.gitignore`"""
    date_order: Literal["", "dmy", "mdy"] = ""
    """How to read a date such as 03/04/2026"""
    max_file_mb: int = _between(200, 1, 100_000)
    """The size of a file; see [limits](formats.md#limits)"""
    max_pages: int = _between(5000, 1, 1_000_000)
    """Pages, slides or sheets in a file"""
    max_unpacked_mb: int = _between(500, 1, 100_000)
    """The unpacked size of an archive, or an Office or OpenDocument file"""
    max_file_seconds: int = _between(600, 1, 86_400)
    """The time to read one file"""

    # Database
    database_url: str = field(default="", repr=False)
    """`postgresql://…` keeps everything that servers share in [PostgreSQL](several-servers.md).
    Empty is SQLite in the home."""

    # Qdrant server
    qdrant_url: str = ""
    """A Qdrant server, also read from `QDRANT_URL`. Empty is the embedded engine."""
    collection: str = "postilla"
    """Its collection"""
    shards: int = _between(1, 1, 1000)
    """For a new collection"""
    replicas: int = _between(1, 1, 100)
    """For a new collection"""

    # Search and answers
    candidates: int = _between(50, 1, 1000)
    """Passages from each of BM25 and vector search"""
    rerank: bool = True
    """Use the cross-encoder in search"""
    rerank_depth: int = _between(10, 1, 1000)
    """[Passages that it reads](answers.md#ranking)"""
    refusal_threshold: float = _between(0.5, 0, 1)
    """Refuse below this [confidence](answers.md#outcomes)"""
    sure_threshold: float = _between(0.8, 0, 1)
    """Give one answer from this certainty up"""
    max_question_chars: int = _between(8000, 100, 1_000_000)
    """The longest question or claim"""
    contact: str = ""
    """[Whom to ask](teaching.md#whom-to-ask) when the nearest document has no `owner`"""

    # Language model
    llm: str = ""
    """A [language model](language-models.md) to write answers"""
    llm_timeout: float = _between(10, 0.1, 3600)
    """Seconds of silence to wait; raise it for a slow local model or one that reasons in silence"""
    llm_retries: int = _between(2, 0, 10)
    """Further tries after a failure that may pass"""
    context_tokens: int = _between(3000, 200, 2_000_000)
    """The budget for sources"""
    whole_corpus: bool = False
    """Send all that the asker may see, if it fits"""
    strict: bool = False
    """Drop unsupported sentences instead of marking them"""
    answer_prompt: str = ""
    """The system prompt, or a file in the home that holds it"""

    # Conversation
    history: bool = True
    """Use and store [earlier turns](memory.md)"""
    history_messages: int = _between(10, 1, 50)
    """The most earlier messages to use"""
    history_tokens: int = _between(8000, 100, 8000)
    """The budget for them"""
    history_kinds: tuple[Literal["user", "assistant", "tool"], ...] = ("user", "assistant")
    """Whose messages to use"""

    # Long-term memory
    memory: bool = False
    """Use [lasting facts](memory.md); needs a category"""
    memory_category: str = ""
    """The set of notes to use"""
    memory_access: Literal["read-only", "read-write"] = "read-write"
    """Whether a conversation may change the notes"""
    memory_read_prompt: str = ""
    """Replaces the instructions for `recall`"""
    memory_write_prompt: str = ""
    """Replaces the instructions for `remember`"""
    offload_input: bool = False
    """Store a long input for the model to fetch"""

    # Log
    log: bool = True
    """Keep a [log](memory.md) of questions and answers"""
    log_days: int = _between(90, 1, 36_500)
    """For how long"""

    # Server
    max_body_kb: int = _between(256, 1, 100_000)
    """The largest request to [the server](server.md)"""
    max_upload_mb: int = _between(50, 1, 100_000)
    """The largest upload"""
    requests_per_minute: int = _between(600, 1, 1_000_000)
    """For each token or person"""
    max_running: int = _between(0, 0, 1000)
    """Questions worked on at once; 0 chooses by the cores"""
    max_waiting: int = _between(64, 1, 10_000)
    """Questions queued before more are refused"""
    allowed_hosts: tuple[str, ...] = ()
    """Names that the server answers to"""
    trusted_proxy: tuple[str, ...] = ()
    """Addresses whose identity headers are believed"""
    user_header: str = ""
    """The header with the user"""
    groups_header: str = ""
    """The header with the groups"""
    proxy_tenant: str = "default"
    """The tenant of the proxy's users"""
    admin_group: str = ""
    """The group whose members are admins, at a proxy or a provider"""

    # Sign-in
    oidc_issuer: str = ""
    """The address of the [sign-in provider](sign-in.md)"""
    oidc_client_id: str = ""
    """Postilla's id there"""
    oidc_client_secret: str = field(default="", repr=False)
    """Its secret; left out of backups"""
    oidc_scopes: tuple[str, ...] = ()
    """Asked for beside `openid`. Empty is `profile` and `email`, and `groups` if it is offered."""
    oidc_groups_claim: str = ""
    """The claim that lists a person's groups. Empty is `groups`, or `email` with Google."""
    oidc_group_map: tuple[str, ...] = ()
    """One `"provider's name=our name"` for each group that counts"""
    oidc_allowed_domains: tuple[str, ...] = ()
    """Only verified addresses in these may sign in; Google needs it"""
    oidc_allowed_groups: tuple[str, ...] = ()
    """Only members of one of these may sign in"""
    oidc_tenant: str = "default"
    """The tenant of those who sign in"""
    session_hours: float = _between(12, 0.01, 2160)
    """How long a sign-in lasts"""

    @classmethod
    def load(cls, home: str | Path | None = None, **arguments: Any) -> "Settings":
        """Gather and check the settings. An argument that is None counts as not given."""
        folder = Path(home or os.environ.get(f"{_PREFIX}HOME") or cls.home).expanduser().absolute()
        given = {name: value for name, value in arguments.items() if value is not None}
        values = _checked(_from_file(folder / FILE_NAME), str(folder / FILE_NAME))
        if server := os.environ.get("QDRANT_URL"):
            values["qdrant_url"] = server
        values |= _checked(_from_environment(), f"the {_PREFIX}* variables")
        values |= _checked(given, "the arguments")
        return cls(folder, frozenset(values), **values)


_FIELDS = {entry.name: entry for entry in fields(Settings) if entry.name not in ("home", "given")}
RANGES = {name: entry.metadata["range"] for name, entry in _FIELDS.items() if entry.metadata}


def usable_cores() -> int:
    """The cores that this process may use: a container sees all of the host's, but has a quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *_cpu_quotas(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"))])


def _cpu_quotas(memberships: Path, root: Path) -> list[int]:
    """In whole cores, of this process's control group and those above it, in versions 1 and 2."""
    quotas = []
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controllers, name = line.split(":", 2)
        files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
        for group in (Path(name), *Path(name).parents):
            folder = root / controllers / group.relative_to("/")
            with suppress(OSError, ValueError):  # no such file, or "max"
                quota, period = map(int, " ".join((folder / f).read_text() for f in files).split())
                if quota > 0:
                    quotas.append(math.ceil(quota / period))
    return quotas


def _from_file(path: Path) -> dict[str, Any]:
    try:
        if not path.exists():
            return {}
        from postilla.text.decoding import decode

        data = path.read_bytes()
        # Loading the detector would add a tenth of a second to every command.
        is_plain = re.fullmatch(rb"[ -~\t]*(?:\r?\n[ -~\t]*)*", data)
        return tomllib.loads(data.decode() if is_plain else decode(data))
    except (OSError, UnreadableFileError, tomllib.TOMLDecodeError) as error:
        raise UsageError(f"Cannot read {path}: {error}. Mend the file or remove it.") from None


def _from_environment() -> dict[str, str]:
    names = {
        name.removeprefix(_PREFIX).lower(): value
        for name, value in os.environ.items()
        if name.startswith(_PREFIX) and value
    }
    # Other programs share the prefix, so only near misses count. Kubernetes sets POSTILLA_PORT,
    # and POSTILLA_DATABASE_PORT=tcp://… for a service named postilla-database.
    return {
        name: value
        for name, value in names.items()
        if name in _FIELDS
        or (difflib.get_close_matches(name, _FIELDS, 1, 0.8) and not value.startswith("tcp://"))
    }


def _checked(values: Mapping[str, Any], origin: str) -> dict[str, Any]:
    checked = {}
    for name, value in values.items():
        if isinstance(value, dict):
            raise UsageError(f"{origin} has a section [{name}]. Remove that line.")
        if name not in _FIELDS:
            nearest = difflib.get_close_matches(name.lower(), _FIELDS, 1, 0)[0]
            raise UsageError(f"Unknown setting {name!r} in {origin}. Did you mean {nearest!r}?")
        try:
            checked[name] = _convert(value, _FIELDS[name].type, _FIELDS[name])
        except ValueError as error:
            shown = "not shown, but wrong," if name in SECRETS else repr(value)
            raise UsageError(f"{name} is {shown} in {origin}. Set it to {error}.") from None
    return checked


def _convert(value: Any, kind: Any, entry: Field[Any]) -> Any:
    """Return the value as its setting's type, or raise ValueError saying what is expected."""
    if get_origin(kind) is tuple:
        if isinstance(value, str):
            value = [part.strip() for part in value.split(",") if part.strip()]
        if not isinstance(value, list | tuple):
            raise ValueError("a list")
        return tuple(_convert(part, get_args(kind)[0], entry) for part in value)
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            raise ValueError(" or ".join(repr(choice) for choice in get_args(kind) if choice))
        return value
    if kind is bool:
        if str(value).lower() not in _SWITCHES:
            raise ValueError("true or false")
        return _SWITCHES[str(value).lower()]
    if kind is str:
        if not isinstance(value, str):
            raise ValueError("text in quotes")
        if entry.name == "database_url" and value and not value.startswith(_POSTGRESQL):
            raise ValueError("postgresql://USER:PASSWORD@HOST/DATABASE, or leave it out for SQLite")
        return value
    low, high = RANGES[entry.name]
    try:
        number = kind(str(value))
    except ValueError:
        number = math.nan
    if not low <= number <= high:
        raise ValueError(f"a {'whole ' if kind is int else ''}number from {low} to {high}")
    return number
