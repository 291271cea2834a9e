"""Refusals that are not mistakes in the input."""

from rose.errors import RoseError


class NotFound(RoseError):
    """Also for what exists but is not the caller's to know of."""


class Forbidden(RoseError):
    pass


class Conflict(RoseError):
    """The request is sound, but not in the present state."""


class TooLarge(RoseError):
    pass
