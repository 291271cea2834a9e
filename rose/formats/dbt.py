"""Reads a dbt project's tables, semantic models and metrics, from its manifest or its YAML, into one shape."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from rose.errors import InputError
from rose.formats.text import parse_json_values, read_text
from rose.phrases import encodable, shown

YAML_SUFFIXES = (".yml", ".yaml")
_PROJECT_FILE = "dbt_project.yml"
_FOLDERS = {"model-paths": "models", "seed-paths": "seeds", "snapshot-paths": "snapshots"}
_DOCS_BLOCK = re.compile(r"\{%-?\s*docs\s+(\w+)\s*-?%\}(.*?)\{%-?\s*enddocs\s*-?%\}", re.DOTALL)
_DOC_CALL = re.compile(r"""\{\{-?\s*doc\(\s*(?:['"]\w+['"]\s*,\s*)?['"](\w+)['"]\s*\)\s*-?\}\}""")

_Docs = Callable[[], Mapping[str, str]]


@dataclass(frozen=True)
class Node:
    """A mapping in one of dbt's files. dbt lets most settings be left out, or be written in a short and a long form."""

    fields: Mapping[str, Any]
    source: object
    docs: _Docs | None = None  # None if dbt has put the docs blocks in already

    @property
    def name(self) -> str:
        return self.text("name")

    @property
    def description(self) -> str:
        return _DOC_CALL.sub(self._doc, self.text("description"))

    def text(self, *keys: str) -> str:
        """The first of these settings that is given."""
        for key in keys:
            if isinstance(value := self.fields.get(key), dict | list):
                raise self._error(f"`{key}` is not text", "Put it in quotes.")
            if value is not None and value != "":
                return encodable(str(value).lower() if isinstance(value, bool) else str(value)).strip()
        return ""

    def texts(self, key: str) -> list[str]:
        return [each.name for each in self.each(key)]

    def one(self, *keys: str) -> "Node":
        """The first of these settings that is given, or an empty node."""
        return next((each for key in keys for each in self.each(key)), Node({}, self.source))

    def each(self, key: str) -> list["Node"]:
        """A lone value is a list of one, and a bare word is a mapping with that name."""
        value = self.fields.get(key)
        values = value if isinstance(value, list) else [value]
        mappings = (each if isinstance(each, dict) else {"name": each} for each in values if each is not None)
        return [Node(mapping, self.source, self.docs) for mapping in mappings]

    def named(self, key: str) -> list["Node"]:
        """The enabled members of a list whose members must have names. A manifest keeps such lists as mappings."""
        value = self.fields.get(key) or []
        members = list(value.values()) if isinstance(value, dict) and not self.docs else value
        if not isinstance(members, list) or not all(isinstance(each, dict) and "name" in each for each in members):
            raise self._error(f"`{key}` is not a list of things with names", "Begin each with `- name:`, as dbt does.")
        nodes = (Node(member, self.source, self.docs) for member in members)
        return [node for node in nodes if node.one("config").text("enabled") != "false"]

    def merged(self, *others: "Node") -> "Node":
        given = {key: value for node in (self, *others) for key, value in node.fields.items() if value is not None}
        return Node(given, self.source, self.docs)

    def having(self, **fields: object) -> "Node":
        return Node({**self.fields, **fields}, self.source, self.docs)

    def _doc(self, call: re.Match[str]) -> str:
        if self.docs is None:
            return call[0]
        if (text := self.docs().get(call[1])) is None:
            mend = "Give the file where it lies in its dbt project, or give target/manifest.json."
            raise self._error(f"the docs block {shown(call[1])} was not found", mend)
        return text.strip()

    def _error(self, problem: str, mend: str) -> InputError:
        name = self.fields.get("name")
        return InputError(problem, source=self.source, record=name if isinstance(name, str) else None, mend=mend)


@dataclass(frozen=True)
class Table:
    node: Node
    path: tuple[str, ...]  # its database, schema and name, as far as they are known
    references: tuple[str, ...] = ()  # what `ref()` may call it


@dataclass
class Project:
    tables: list[Table] = field(default_factory=list)
    semantic_models: list[Node] = field(default_factory=list)
    metrics: list[Node] = field(default_factory=list)


def parse_manifest(text: str, source: object) -> Project:
    values = [value for _, value in parse_json_values(text, str(source))]
    manifest = Node(values[0] if len(values) == 1 and isinstance(values[0], dict) else {}, source)
    kind = re.search(r"/dbt/([\w-]+)/", manifest.one("metadata").text("dbt_schema_version"))
    if kind and kind[1] != "manifest":
        problem = f"this is dbt's {kind[1]} file, not its manifest"
        raise InputError(problem, source=source, mend="Give target/manifest.json, which `dbt parse` writes.")
    if not manifest.fields.keys() & {"nodes", "semantic_models"}:
        mend = "Give target/manifest.json, or write the definitions as Markdown or plain text."
        raise InputError("this JSON is not a dbt manifest", source=source, mend=mend)
    project = Project([], manifest.named("semantic_models"), manifest.named("metrics"))
    for node in manifest.named("nodes"):
        if node.text("resource_type") in ("model", "seed", "snapshot"):
            path = _path(node.text("database"), node.text("schema"), node.text("alias", "name"))
            project.tables.append(Table(node, path, _references(node.name, node.text("version"), node)))
    for node in manifest.named("sources"):
        path = _path(node.text("database"), node.text("schema"), node.text("identifier", "name"))
        project.tables.append(Table(node, path))
    return project


def project_of(path: Path) -> Path | None:
    """The folder of the dbt project that holds a file or a folder."""
    path = path.resolve()
    return next((folder for folder in (path, *path.parents) if (folder / _PROJECT_FILE).is_file()), None)


def read_yaml(path: Path) -> Project:
    """Reads one file, or those of a whole project or of one of its folders."""
    root = project_of(path)
    if root and path.resolve() in (root, root / _PROJECT_FILE):
        files = _files(_folders(root, _FOLDERS), YAML_SUFFIXES)
    else:
        files = _files([path], YAML_SUFFIXES) if path.is_dir() else [path]

    @cache
    def docs() -> dict[str, str]:
        others = {"packages-install-path": "dbt_packages", "docs-paths": "docs", "macro-paths": "macros"}
        pages = _files(_folders(root, others | _FOLDERS), (".md",)) if root else []  # the project's own come last
        return dict(block for page in pages for block in _DOCS_BLOCK.findall(read_text(page, may_be_empty=True)))

    project = Project()
    for file in files:
        for document in _documents(read_text(file, may_be_empty=file != path), file, docs):
            _add(project, document)
    return project


def parse_yaml(text: str, source: object) -> Project:
    project = Project()
    for document in _documents(text, source, dict):
        _add(project, document)
    return project


def _folders(root: Path, defaults: Mapping[str, str]) -> list[Path]:
    file = root / _PROJECT_FILE
    settings = Node({}, file).merged(*_documents(read_text(file), file, dict))
    return [root / folder for key, default in defaults.items() for folder in settings.texts(key) or [default]]


def _files(folders: list[Path], suffixes: tuple[str, ...]) -> list[Path]:
    found = (path for folder in folders for path in sorted(folder.rglob("[!.]*")) if path.suffix.lower() in suffixes)
    return list(dict.fromkeys(found))


def _documents(text: str, source: object, docs: _Docs) -> list[Node]:
    try:
        return [Node(each, source, docs) for each in yaml.safe_load_all(text) if isinstance(each, dict)]
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = f"not valid YAML ({getattr(error, 'problem', None) or str(error).splitlines()[0]})"
        mend = "Indent with spaces, and put text that holds a colon or begins with {{ in quotes."
        raise InputError(problem, source=source, record=mark and f"line {mark.line + 1}", mend=mend) from None


def _add(project: Project, document: Node) -> None:
    project.semantic_models += document.named("semantic_models")
    project.metrics += document.named("metrics")
    for source in document.named("sources"):
        for table in source.named("tables"):
            path = _path(source.text("database"), source.text("schema", "name"), table.text("identifier", "name"))
            project.tables.append(Table(table, path))
    for model in (node for kind in ("models", "seeds", "snapshots") for node in document.named(kind)):
        project.tables += _versions(model)
        # Since dbt 1.12 a model may hold its own semantic model and metrics.
        if model.fields.get("semantic_model") or model.fields.get("metrics"):
            project.semantic_models.append(_semantic_model_in(model))
            project.metrics += [metric.having(semantic_model=model.name) for metric in model.named("metrics")]


def _versions(model: Node) -> Iterator[Table]:
    """A model's schema depends on dbt's target, so only a manifest knows it."""
    numbers = [version.text("v") for version in model.each("versions")]
    latest = model.text("latest_version") or max(numbers, key=lambda number: (len(number), number), default="")
    for version in model.each("versions") or [Node({}, model.source)]:
        number = version.text("v")
        added = [column.fields for column in version.each("columns") if column.name]
        columns = {column["name"]: column for column in [*(each.fields for each in model.named("columns")), *added]}
        node = model.merged(version).having(columns=list(columns.values()), latest_version=latest)
        name = node.one("config").text("alias") or (f"{model.name}_v{number}" if number else model.name)
        yield Table(node, (name,), _references(model.name, number, node))


def _semantic_model_in(model: Node) -> Node:
    def declared(key: str, derived: str) -> list[Mapping[str, Any]]:
        columns = (column for column in model.named("columns") if key in column.fields)
        on_columns = [
            {"name": each.name, "expr": each.name, **(given if isinstance(given := each.fields[key], dict) else {})}
            for each in columns
        ]
        return on_columns + [each.fields for each in model.one("derived_semantics").named(derived)]

    fields = {
        "name": model.name,
        "model": f"ref('{model.name}')",
        "defaults": {"agg_time_dimension": model.text("agg_time_dimension")},
        "entities": declared("entity", "entities"),
        "dimensions": declared("dimension", "dimensions"),
    }
    return Node(fields, model.source, model.docs)


def _references(name: str, version: str, node: Node) -> tuple[str, ...]:
    return (*([name] if version == node.text("latest_version") else []), *([f"{name}.{version}"] if version else []))


def _path(database: str, schema: str, name: str) -> tuple[str, ...]:
    """A part that dbt has yet to compute is left out, with those before it."""
    known = [part if "{{" not in part else "" for part in (database, schema)]
    return (*(part for part in known if part and known[1]), name)
