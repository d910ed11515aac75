"""The YAML or TOML block that may open a Markdown or text file."""

import re
import tomllib
from dataclasses import dataclass, field
from typing import Any

from postilla.ingest.limits import UnclearAudienceError
from postilla.ingest.readers.cleaning import clean

Metadata = dict[str, str | list[str]]

_OPENING = re.compile(r"\s*(---|\+\+\+)[ \t]*\n")
ACCESS_KEYS = ("groups", "group", "tenant")
_NAMES_ACCESS = re.compile(r"""(?im)(?:^|[{,])[- \t"']*(groups?|tenant)["' \t]*[:=]""")
_PAIR = re.compile(r"(?m)^([\w-]+)[ \t]*[:=][ \t]*(.*)$")


@dataclass(frozen=True, slots=True)
class FrontMatter:
    body: str
    metadata: Metadata = field(default_factory=dict)
    warnings: tuple[str, ...] = ()

    @property
    def title(self) -> str | None:
        title = self.metadata.get("title")
        return title if isinstance(title, str) else None


def split_front_matter(text: str) -> FrontMatter:
    if not (opening := _OPENING.match(text)):
        return FrontMatter(text)
    rest = text[opening.end() :]
    closing = re.search(rf"(?m)^(?:{re.escape(opening[1])}|\.\.\.)[ \t]*$", rest)
    if not closing:
        if _NAMES_ACCESS.search(rest):
            raise _unsafe(f"it has no closing {opening[1]} line")
        return FrontMatter(text)
    head, body = rest[: closing.start()], rest[closing.end() :]
    try:
        pairs = _yaml_pairs(head) if opening[1] == "---" else list(tomllib.loads(head).items())
    except ValueError as error:
        if _NAMES_ACCESS.search(head):
            raise _unsafe(str(error)) from None
        if not _PAIR.match(head.lstrip()):
            return FrontMatter(text)  # prose between two horizontal rules
        loose = _metadata([(key, value.strip("\"' ")) for key, value in _PAIR.findall(head)])
        warning = f"The front matter is not valid ({error}), so it was read line by line."
        return FrontMatter(body, loose, (warning,))
    metadata = _metadata(pairs)
    if any(key.lower() not in metadata for key in _NAMES_ACCESS.findall(head)):
        raise _unsafe("they are not at its top level")
    return FrontMatter(body, metadata)


def _yaml_pairs(head: str) -> list[tuple[Any, Any]]:
    """The keys and values. Reading YAML's nodes keeps values as written, and repeated keys."""
    import yaml

    try:
        root = yaml.compose(head, Loader=yaml.BaseLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError(f"see line {mark.line + 2}" if mark else "bad characters") from None
    if root is None and not head.strip():
        return []
    if not isinstance(root, yaml.MappingNode):
        raise ValueError("it is not a list of `key: value` lines")

    def value_of(node: Any) -> Any:
        if isinstance(node, yaml.SequenceNode):
            return [item.value for item in node.value]
        return node.value if isinstance(node, yaml.ScalarNode) else {}

    return [(k.value, value_of(v)) for k, v in root.value if isinstance(k, yaml.ScalarNode)]


def _metadata(pairs: list[tuple[Any, Any]]) -> Metadata:
    metadata: Metadata = {}
    for name, value in pairs:
        key = clean(name).lower()
        items = value if isinstance(value, list) else [value]
        nested = any(isinstance(item, list | dict) for item in items)
        if key in ACCESS_KEYS and (nested or key in metadata):
            raise _unsafe(f"`{key}` must appear once, as a name or a list of names")
        if not nested:
            texts = [clean(str(item)) for item in items]
            metadata[key] = texts if isinstance(value, list) else texts[0]
    return metadata


def _unsafe(cause: str) -> UnclearAudienceError:
    return UnclearAudienceError(
        f"The front matter names groups or a tenant but is not valid: {cause}. "
        "Correct it, as it decides who may read the file."
    )
