"""What a template knows of its visitor: the key, the page's address, and any form that has come back."""

import hmac
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rose_api.service.keys import Key

FORM, PAGE = "_form", "_page"  # hidden fields that name a form, and the page that it was on
OWN_FIELDS = ("token", FORM, PAGE)


@dataclass
class Form:
    """One form of a page. If it was sent and has come back, it holds what was typed."""

    typed: Mapping[str, list[str]] = field(default_factory=dict)
    problem: str = ""
    about: str = ""  # the field that the problem is in, if it is in one
    is_stale: bool = False  # the problem is that the saved state has changed
    shown: Mapping[str, Any] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)  # by field, as the template draws them
    is_drawn: bool = False

    @property
    def is_back(self) -> bool:
        return bool(self.typed)

    def value(self, name: str, saved: object = None) -> object:
        return self.typed.get(name, [saved])[-1]

    def is_checked(self, name: str, value: object, saved: bool) -> bool:
        return str(value) in self.typed.get(name, ()) if self.is_back else saved

    def labelled(self, name: str, label: str) -> str:
        self.labels[name] = label
        return label

    @property
    def message(self) -> str:
        """The problem, naming its field as the page does."""
        if self.about in self.labels and self.problem.startswith(self.about):
            return self.labels[self.about] + self.problem.removeprefix(self.about)
        return self.problem

    @property
    def texts(self) -> list[str]:
        """What is worth copying, when there is no form to put it back in."""
        return [text for name, each in self.typed.items() for text in each if name not in OWN_FIELDS and " " in text]


@dataclass
class Visit:
    key: Key | None
    cookie: str  # the session, or else a guest's random value
    page: str  # the path and the query
    returned: Form = field(default_factory=Form)
    drawing: Form = field(default_factory=Form)
    once: str = field(default_factory=lambda: secrets.token_hex(8))  # tells a second click from a second visit

    @property
    def section(self) -> str:
        return self.page.partition("?")[0].split("/")[1]

    @property
    def token(self) -> str:
        """The CSRF token for forms. Another site can make the browser send the cookie, but cannot read it."""
        return hmac.new(self.cookie.encode(), b"form", "sha256").hexdigest()

    def form(self, name: str) -> Form:
        return self.returned if self.returned.value(FORM) == name else Form()

    def draw(self, name: str) -> Form:
        self.drawing = self.form(name)
        self.drawing.is_drawn = True
        return self.drawing
