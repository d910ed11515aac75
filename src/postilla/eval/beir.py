"""Reads a BEIR folder: corpus.jsonl, queries.jsonl and qrels/test.tsv."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from postilla.errors import PostillaError
from postilla.eval.question_files import LineError, json_records, read_text
from postilla.eval.questions import Evidence, Question

CORPUS_FILE = "corpus.jsonl"


def is_beir(folder: Path) -> bool:
    return (folder / CORPUS_FILE).is_file()


def read_queries(folder: Path) -> list[Question]:
    """The queries that have a relevant document; the others belong to other splits."""
    splits = [folder / "qrels" / f"{split}.tsv" for split in ("test", "dev")]
    path = next((split for split in splits if split.exists()), splits[0])
    judged: dict[str, list[Evidence]] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        cells = [cell.strip() for cell in line.split("\t" if "\t" in line else None)]
        if len(cells) == 3 and cells[2].removeprefix("-").isdecimal():
            if int(cells[2]) > 0:
                label = Evidence(_file_name(cells[1]), grade=int(cells[2]))
                judged.setdefault(cells[0], []).append(label)
        elif number > 1 and any(cells):
            raise PostillaError(f"{path}, line {number}: write a query, a document and a grade.")
    questions = [
        Question(name, record["text"], tuple(judged[name]))
        for name, record in _records(folder / "queries.jsonl")
        if name in judged
    ]
    if not questions:
        raise PostillaError(f"No query in {folder} has a relevant document. Check {path}.")
    return questions


def read_corpus(folder: Path) -> Iterator[tuple[str, str]]:
    """Each document's file name and its Markdown."""
    for name, record in _records(folder / CORPUS_FILE):
        heading = f"# {record['title']}\n\n" if record.get("title") else ""
        yield _file_name(name), f"{heading}{record['text']}\n"


def write_corpus(folder: Path, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for name, text in read_corpus(folder):
        (target / name).write_text(text, encoding="utf-8", errors="replace")


def _file_name(name: str) -> str:
    """A file name for an id. Slashes and a leading dot are escaped, so it stays in plain view."""
    escaped = quote(name, safe="")
    return f"{escaped.replace('.', '%2E', 1) if escaped.startswith('.') else escaped}.md"


def _records(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    try:
        for line, record in json_records(read_text(path)):
            if "_id" not in record or not isinstance(record.get("text"), str):
                raise LineError(line, 'a BEIR record needs "_id" and "text". Add them.')
            yield str(record["_id"]), record
    except LineError as error:
        raise PostillaError(f"{path}, {error}") from None
