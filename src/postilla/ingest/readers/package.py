"""The zip archive around a Word, Excel, PowerPoint or OpenDocument file."""

import io
import posixpath
import re
import zipfile
from typing import Any

from lxml import etree

from postilla.errors import UnreadableFileError
from postilla.ingest.limits import Limits

Element = Any  # lxml ships no types

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # holds both the old formats and encrypted new ones
# Strict Open XML differs from the usual kind in little but its namespaces.
_STRICT = re.compile(rb"http://purl\.oclc\.org/ooxml/(\w+)/")
_TRANSITIONAL = rb"http://schemas.openxmlformats.org/\1/2006/"


class Package:
    """Refuses, before anything is unpacked, an archive that is encrypted or too large."""

    def __init__(self, data: bytes, limits: Limits) -> None:
        if data.startswith(_COMPOUND_FILE):
            if "EncryptedPackage".encode("utf-16-le") in data:
                raise needs_password()
            raise UnreadableFileError(
                "It is in an old Office format under a new name. Open it and use Save As."
            )
        self._data = data
        self._limits = limits
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        entries = self._archive.infolist()
        if any(entry.flag_bits & 1 for entry in entries):
            raise needs_password()
        limits.check_unpacked(sum(entry.file_size for entry in entries))
        self._entries = {entry.filename.replace("\\", "/").lower(): entry for entry in entries}

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._entries

    def data(self, name: str) -> bytes:
        entry = self._entries[name.lower()]
        with self._archive.open(entry) as file:
            return file.read(entry.file_size + 1)  # bounded, in case the stated size is false

    def xml(self, name: str | None) -> Element:
        """An empty element if there is no such part."""
        if name is None or name.lower() not in self._entries:
            return etree.Element("absent")
        return parse_xml(_STRICT.sub(_TRANSITIONAL, self.data(name)), self._limits)

    def transitional(self) -> io.BytesIO:
        """The file as libraries expect it, even if it was saved as Strict Open XML."""
        if "_rels/.rels" not in self._entries or not _STRICT.search(self.data("_rels/.rels")):
            return io.BytesIO(self._data)
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, entry in self._entries.items():
                data, is_xml = self.data(name), name.endswith((".xml", ".rels"))
                archive.writestr(
                    entry.filename, _STRICT.sub(_TRANSITIONAL, data) if is_xml else data
                )
        return buffer

    def related(self, part: str) -> dict[str, str]:
        """The parts that `part` refers to, both by relationship id and by kind ("styles")."""
        folder = posixpath.dirname(part)
        found = {}
        for link in self._relationships(part):
            target = posixpath.normpath(posixpath.join(folder, link.get("Target", ""))).lstrip("/")
            found[link.get("Id")] = found[link.get("Type", "").rpartition("/")[2]] = target
        return found

    def targets(self, part: str) -> dict[str, str]:
        """Where the relationships of `part` lead, as written, by id."""
        return {link.get("Id"): link.get("Target", "") for link in self._relationships(part)}

    def _relationships(self, part: str) -> Element:
        folder, name = posixpath.split(part)
        return self.xml(posixpath.join(folder, "_rels", f"{name}.rels"))


def parse_xml(data: bytes, limits: Limits) -> Element:
    parser = etree.XMLParser(
        resolve_entities=False, remove_comments=True, remove_pis=True, huge_tree=True
    )
    try:
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        if "depth" in str(error):
            limits.check_nesting(limits.max_nesting + 1)
        raise
    if root.getroottree().docinfo.internalDTD is not None:
        etree.strip_elements(root, etree.Entity, with_tail=False)
    check_depth(root, limits)
    return root


def check_depth(root: Element, limits: Limits) -> None:
    depth = -1
    for event, _ in etree.iterwalk(root, events=("start", "end")):
        depth += 1 if event == "start" else -1
        limits.check_nesting(depth)


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def relationship_id(element: Element, name: str = "id") -> str:
    ending = "relationships}" + name
    return next((value for key, value in element.items() if key.endswith(ending)), "")


def attribute(element: Element, name: str, default: str = "") -> str:
    """An attribute's value, whatever its namespace."""
    items = () if element is None else element.items()
    return next((value for key, value in items if key.endswith("}" + name)), default)


def needs_password() -> UnreadableFileError:
    return UnreadableFileError("The file needs a password. Save a copy without one.")
