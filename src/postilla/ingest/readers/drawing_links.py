"""Marks the linked words in the shapes of a slide or a sheet."""

from collections.abc import Mapping

from postilla.ingest.readers.links import Marks
from postilla.ingest.readers.package import Element, relationship_id


def mark_links(root: Element, targets: Mapping[str, str], marks: Marks) -> None:
    """`targets` are the part's relationships. A shape that is a link lends it to its words."""
    for tag, path in (("{*}r", "{*}rPr/{*}hlinkClick"), ("{*}sp", "*/{*}cNvPr/{*}hlinkClick")):
        for owner in root.iter(tag):
            if (link := owner.find(path)) is not None:
                for text in owner.iter("{*}t"):
                    marks.inside(text, targets.get(relationship_id(link)))
