"""The commands that copy a home to a file, back from it, and into PostgreSQL."""

from pathlib import Path
from typing import Annotated

import typer

from postilla.interfaces.cli.common import warn, warn_line
from postilla.interfaces.cli.options import JsonOptions
from postilla.settings import SECRETS, Settings
from postilla.store.home import check_settings_file


def backup(
    file: Annotated[Path, typer.Argument(help="The ZIP file to create.")], options: JsonOptions
) -> None:
    """Check the home and copy it to one file. The server may keep running."""
    from postilla.service import backups

    check_settings_file(settings := Settings.load(options.home))
    names = backups.backup(settings.home, file)
    options.show(
        {"file": str(file), "contents": names},
        f"Saved {', '.join(names)} in {file}. It is not encrypted: keep it private.",
    )
    for name in SECRETS:
        if getattr(settings, name):
            warn(f"{name} is left out. Set it again when you restore.")


def restore(
    file: Annotated[Path, typer.Argument(help="A file that `backup` made.")], options: JsonOptions
) -> None:
    """Fill a new or empty home, or its empty PostgreSQL database, from a backup."""
    from postilla.service import backups

    settings = Settings.load(options.home)
    names = backups.restore(file, settings.home)
    place = "the PostgreSQL database" if settings.database_url else settings.home
    options.show(
        {"home": str(settings.home), "contents": names},
        f"Restored {', '.join(names)} in {place}. The next question rebuilds the index.",
    )
    warn(
        "Before you serve it, run `postilla ingest`, and check `postilla status --files`: a "
        "--group or an upload given since the backup is known only to the old home."
    )


def move(options: JsonOptions) -> None:
    """Move the home's data into the empty PostgreSQL database that database_url names."""
    from postilla.service import backups

    moved = backups.move(Settings.load(options.home).home)
    options.show(
        moved._asdict() | {"old_files": str(moved.old_files)},
        f"Moved {sum(moved.rows.values()):,} rows into {moved.database}, and checked each of them "
        f"against the home.\nThe old databases and uploads are in {moved.old_files}. Delete that "
        "folder once all is well: nothing in it is ever erased or restricted.",
    )
    for name in moved.lost_uploads:
        warn_line(f"The uploaded file {name} was missing or damaged. Upload it again.")
