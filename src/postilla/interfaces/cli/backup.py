"""The commands that copy a home to a file and back."""

from pathlib import Path
from typing import Annotated

import typer

from postilla.interfaces.cli.common import warn
from postilla.interfaces.cli.options import JsonOptions
from postilla.settings import Settings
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
    if settings.oidc_client_secret:
        warn("oidc_client_secret is left out. Set it again after a restore.")


def restore(
    file: Annotated[Path, typer.Argument(help="A file that `backup` made.")], options: JsonOptions
) -> None:
    """Fill a new or empty home from a backup."""
    from postilla.service import backups

    folder = Settings.load(options.home).home
    names = backups.restore(file, folder)
    options.show(
        {"home": str(folder), "contents": names},
        f"Restored {', '.join(names)} in {folder}. The next question rebuilds the index.",
    )
    warn(
        "Before you serve it, run `postilla ingest`, and check `postilla status --files`: a "
        "--group or an upload given since the backup is known only to the old home."
    )
