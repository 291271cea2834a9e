"""ROSE tells whether a text-to-SQL prediction answers the user's question.

The names in ``__all__`` are public and stay working. Everything in the sub-packages may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rose.asking.running import run
    from rose.cases import Case, Context, Table
    from rose.errors import InputError, RoseError, StoreError
    from rose.evaluator import Evaluator
    from rose.limits import Limits
    from rose.runs.report import Report
    from rose.runs.result import Result
    from rose.scoring import score

__version__ = "0.2.0"
__all__ = [
    "Case",
    "Context",
    "Evaluator",
    "InputError",
    "Limits",
    "Report",
    "Result",
    "RoseError",
    "StoreError",
    "Table",
    "run",
    "score",
]

# Imported on first use, so that `rose --help` loads neither sqlglot nor SQLAlchemy.
_MODULES = {
    **dict.fromkeys(("Case", "Context", "Table"), "cases"),
    **dict.fromkeys(("InputError", "RoseError", "StoreError"), "errors"),
    "Evaluator": "evaluator",
    "Limits": "limits",
    "Report": "runs.report",
    "Result": "runs.result",
    "run": "asking.running",
    "score": "scoring",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'rose' has no attribute {name!r}")
    return getattr(import_module(f"rose.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
