"""Gets a model's reply to a request: from the store, a provider's API or a batch file.

Each module in `rose.providers.apis` is one provider. Listing them imports no SDK, so help texts may do it.
"""

import pkgutil
from functools import cache
from importlib import import_module

from rose.errors import InputError
from rose.providers import apis
from rose.providers.provider import Provider


def provider_names() -> list[str]:
    return list(_providers())


def model_forms() -> str:
    """How a model is named, for a message: ``openai/MODEL, google/MODEL, ... or compatible/MODEL``."""
    *others, last = (f"{name}/MODEL" for name in _providers())
    return f"{', '.join(others)} or {last}"


def find_provider(name: str) -> Provider:
    if name not in _providers():
        raise InputError(f"there is no provider {name!r}", mend=f"Write {model_forms()}.")
    return _providers()[name]


@cache
def _providers() -> dict[str, Provider]:
    names = [module.name for module in pkgutil.iter_modules(apis.__path__)]
    found = {name: import_module(f"{apis.__name__}.{name}").PROVIDER for name in names}
    return dict(sorted(found.items(), key=lambda item: item[1].position))
