import json

import pytest

from tests.conftest import write_files


@pytest.fixture
def questions(tmp_path):
    def write(*cases):
        rows = [
            {"id": f"q{number}", "question": text, "kind": "plain", "answerable": bool(label)}
            | {"evidence": [dict(zip(("source", "quote"), label, strict=True))] if label else []}
            for number, (text, *label) in enumerate(cases)
        ]
        return write_files(tmp_path, {"q.jsonl": "\n".join(map(json.dumps, rows))}) / "q.jsonl"

    return write
