"""How much one file may ask of the machine. Each default is well above real use."""

from dataclasses import dataclass, replace
from typing import Self

from postilla.errors import UnreadableFileError

# The warning for an attachment or an archive's member that is restricted. A file with this warning
# cannot be downloaded, and staff are not shown the warning, since it names the restricted part.
LIMITED_PART = "It limits who may read it. Ingest it as a file of its own."
MEGABYTE = 1_000_000


class UnclearAudienceError(UnreadableFileError):
    """The file seems to limit who may read it, in a way that cannot be applied."""


@dataclass(frozen=True, slots=True)
class Limits:
    max_file_mb: float = 200
    max_pages: int = 5000  # pages, slides or sheets
    max_unpacked_mb: float = 500
    max_nesting: int = 200  # elements, lists or messages inside one another
    max_seconds: float = 600
    max_memory_mb: float = 900  # of the process that reads
    max_characters: int = 20_000_000  # of text; about 8,000 full pages
    max_members: int = 10_000  # files in an archive, with those of the archives inside it
    max_wrappings: int = 4  # files inside one another: a PDF in a mail in a zip in a zip
    wrappings: int = 0  # around the file that is being read

    def inside(self) -> Self:
        """The limits for a file that is inside the one being read."""
        if self.wrappings >= self.max_wrappings:
            raise UnreadableFileError(
                f"Files are packed inside one another past the limit of {self.max_wrappings} "
                "levels. Unpack them."
            )
        return replace(self, wrappings=self.wrappings + 1)

    def check_members(self, count: int) -> None:
        if count > self.max_members:
            raise UnreadableFileError(
                f"It holds more than the limit of {self.max_members:,} files. Unpack it."
            )

    def check_size(self, size: int) -> None:
        if size > self.max_file_mb * MEGABYTE:
            raise UnreadableFileError(
                f"The file is {size / MEGABYTE:,.1f} MB, over the limit of "
                f"{self.max_file_mb:g} MB. Split it, or raise max_file_mb."
            )

    def check_pages(self, count: int, unit: str = "pages") -> None:
        if count > self.max_pages:
            raise UnreadableFileError(
                f"The file has {count:,} {unit}, over the limit of {self.max_pages:,}. "
                "Split it, or raise max_pages."
            )

    def check_unpacked(self, size: int) -> None:
        if size > self.max_unpacked_mb * MEGABYTE:
            raise UnreadableFileError(
                f"The file unpacks to {size / MEGABYTE:,.0f} MB, over the limit of "
                f"{self.max_unpacked_mb:g} MB. Split it, or raise max_unpacked_mb."
            )

    def check_nesting(self, depth: int) -> None:
        if depth > self.max_nesting:
            raise UnreadableFileError(
                f"The content is nested deeper than the limit of {self.max_nesting} levels. "
                "Save a simpler copy, such as a PDF."
            )

    def check_characters(self, count: int) -> None:
        if count > self.max_characters:
            raise UnreadableFileError(
                f"The text is longer than the limit of {self.max_characters:,} characters. "
                "Split it into smaller files."
            )
