import re
import runpy
from dataclasses import fields
from pathlib import Path

from postilla.settings import Settings

ROOT = Path(__file__).parents[3]
SCRIPT = "scripts/write_references.py"


def test_the_references_are_those_of_the_code():
    pages = runpy.run_path(str(ROOT / SCRIPT))["pages"]()
    stale = [path.name for path, page in pages.items() if path.read_text(encoding="utf-8") != page]

    assert not stale, f"Run `.venv/bin/python {SCRIPT}`, and commit what it writes."


def test_every_setting_is_in_the_reference():
    page = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    documented = set(re.findall(r"^\| `([a-z_]+)` \|", page, re.MULTILINE))

    assert documented == {entry.name for entry in fields(Settings)} - {"home", "given"}
