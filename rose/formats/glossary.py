"""Reads what `--glossary` names: text, a folder with a text for each database, or dbt's files."""

import re
from dataclasses import replace
from pathlib import Path

from rose.cases import File
from rose.errors import InputError
from rose.formats import dbt
from rose.formats.glossary_dbt import dbt_definitions
from rose.formats.glossary_text import text_definitions
from rose.formats.text import read_text
from rose.glossary import Definition, Glossary
from rose.phrases import encodable

_PER_DATABASE = ".glossary.md"
_TEXT = ("", ".md", ".markdown", ".mdx", ".txt", ".text", ".rst")
_KINDS = (
    "Give a .md or .txt file, a folder of DATABASE.glossary.md files, "
    "or dbt's manifest.json, schema.yml or project folder."
)
# As prose, dbt's files would give the judge scraps of their syntax.
_JSON = re.compile(r'\s*\{\s*"')
_DBT_YAML = re.compile(r"^(?:models|sources|seeds|metrics|semantic_models):\s*- name:", re.MULTILINE)


def read_glossary(path: File) -> Glossary:
    """Raises InputError if the path holds no definitions."""
    path = Path(path)
    suffix = path.suffix.lower()
    if path.is_dir():
        return _glossary(_in_folder(path), path)
    if suffix in dbt.YAML_SUFFIXES:
        return _glossary(_of_dbt(dbt.read_yaml(path), path), path)
    if suffix == ".json":
        return _glossary(_of_dbt(dbt.parse_manifest(read_text(path), path), path), path)
    if suffix not in _TEXT and path.exists():
        raise InputError(f"a {suffix} file cannot be read as a glossary", source=path, mend=_KINDS)
    return _glossary(_in_text(read_text(path), path), path)


def glossary_from_text(text: str) -> Glossary:
    """Reads Markdown, plain text, or the text of dbt's manifest.json or schema.yml. It opens no file."""
    return _glossary(_in_text(encodable(text).removeprefix("\ufeff"), "glossary"), "glossary")


def _glossary(definitions: list[Definition], source: object) -> Glossary:
    if not definitions:
        raise InputError("it holds no definitions", source=source, mend="Write each as `- Term: what it means`.")
    return Glossary(tuple(dict.fromkeys(definitions)))


def _in_text(text: str, source: object) -> list[Definition]:
    if "\0" in text:
        raise InputError("this is not UTF-8 text", source=source, mend="Save it as UTF-8.")
    if _JSON.match(text):
        return _of_dbt(dbt.parse_manifest(text, source), source)
    if _DBT_YAML.search(text) and "```" not in text:
        return _of_dbt(dbt.parse_yaml(text, source), source)
    return text_definitions(text)


def _in_folder(folder: Path) -> list[Definition]:
    # macOS leaves hidden copies, as "._shop.glossary.md", in archives.
    if texts := sorted(path for path in folder.glob("[!.]*") if path.name.lower().endswith(_PER_DATABASE)):
        return [
            replace(definition, db_id=path.name[: -len(_PER_DATABASE)])
            for path in texts
            for definition in _glossary(_in_text(read_text(path), path), path).definitions
        ]
    if (folder / "manifest.json").is_file():
        return list(read_glossary(folder / "manifest.json").definitions)
    if dbt.project_of(folder):
        return _of_dbt(dbt.read_yaml(folder), folder)
    raise InputError(f"the folder has no DATABASE{_PER_DATABASE} and is not a dbt project", source=folder, mend=_KINDS)


def _of_dbt(project: dbt.Project, source: object) -> list[Definition]:
    if definitions := dbt_definitions(project):
        return definitions
    mend = "Describe a model or a column, or define a metric. Give other definitions as Markdown or plain text."
    raise InputError("it holds no dbt metric and no description of a model or column", source=source, mend=mend)
