"""Reads what `--glossary` names: text, a folder with a text for each database, or dbt's files."""

from dataclasses import replace
from pathlib import Path

from rose.cases import File
from rose.errors import InputError
from rose.formats.glossary_text import text_definitions
from rose.formats.text import read_text
from rose.glossary import Definition, Glossary

_PER_DATABASE = ".glossary.md"


def read_glossary(path: File) -> Glossary:
    """Raises InputError if the path holds no definitions."""
    path = Path(path)
    return _glossary(_in_folder(path) if path.is_dir() else text_definitions(read_text(path)), path)


def glossary_from_text(text: str) -> Glossary:
    """Reads Markdown or plain text."""
    return _glossary(text_definitions(text), "glossary")


def _glossary(definitions: list[Definition], source: object) -> Glossary:
    if not definitions:
        raise InputError("it holds no definitions", source=source, mend="Write each as `- Term: what it means`.")
    return Glossary(tuple(dict.fromkeys(definitions)))


def _in_folder(folder: Path) -> list[Definition]:
    return [
        replace(definition, db_id=path.name.removesuffix(_PER_DATABASE))
        for path in sorted(folder.glob(f"[!.]*{_PER_DATABASE}"))
        for definition in text_definitions(read_text(path))
    ]
