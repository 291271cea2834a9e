"""Turns a file into text, or says why it cannot."""

from pathlib import Path

from rose.errors import InputError


def read_text(path: Path, *, may_be_empty: bool = False) -> str:
    """The text of a file, with every line ending as a line feed."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        problem = f"the file is not UTF-8 (byte 0x{error.object[error.start]:02x})"
        raise InputError(problem, source=path, record=f"line {line}", mend="Save it as UTF-8.") from None
    except FileNotFoundError:
        raise InputError("no such file", source=path, mend="Check the path.") from None
    except IsADirectoryError:
        raise InputError("this is a folder", source=path, mend="Name a file in it.") from None
    except (OSError, ValueError) as error:
        problem = f"the file cannot be read ({getattr(error, 'strerror', None) or error})"
        raise InputError(problem, source=path, mend="Check the path and its permissions.") from None
    if not may_be_empty and (not text or text.isspace()):
        raise InputError("the file is empty", source=path, mend="Check that it was written in full.")
    return text


def split_lines(text: str) -> list[str]:
    """Splits at line feeds only: ``str.splitlines`` would also cut a string literal at U+2028."""
    return text.removesuffix("\n").split("\n")
