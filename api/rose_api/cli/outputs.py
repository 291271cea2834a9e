"""Files that a command writes. Their paths are checked before any work."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

from rose.errors import InputError
from rose.runs.exporting import check_dataset_path
from rose_api.cli.options import check_output

_OUTPUTS = ("csv", "markdown", "html", "junit", "out", "gold_out", "cases_out", "save_baseline", "save_dataset")


def check_outputs(arguments: Namespace) -> None:
    for name in _OUTPUTS:
        if getattr(arguments, name, None):
            check_output(arguments, name)
    if dataset := getattr(arguments, "save_dataset", None):
        check_dataset_path(dataset)


def pages() -> ModuleType:
    """The templates are loaded only when a page is asked for."""
    from rose_api.pages import html_reports

    return html_reports


def write_outputs(arguments: Namespace, **renderers: Callable[[], str]) -> None:
    """Renders all before writing any, so that a refusal leaves no file half done."""
    texts: dict[Path, str] = {
        path: render() for name, render in renderers.items() if (path := getattr(arguments, name))
    }
    for path, text in texts.items():
        try:
            path.write_bytes(text.encode(errors="replace"))
        except OSError as error:
            raise InputError(f"cannot be written ({error.strerror})", source=path) from error
