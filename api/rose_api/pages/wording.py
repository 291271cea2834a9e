"""Puts messages that were written for the command line or the API into the words of the pages."""

import re

_FLAGS = {
    "--dataset": "the Dataset field",
    "--gold": "the field for gold queries",
    "--judge": "the Judge field",
    "--field": "the column mapping",
    "--databases": "the Databases page",
    "--no-execute": "recorded rows",
    "--schema": "schema",
    "--glossary": "glossary",
    "--base-url": "base URL",
    "--param": "the judge's parameter",
    "--price": "the judge a price,",
}
# A command in backticks is meant for a terminal, and quoted text is the user's.
_NAMES = re.compile(
    r"`[^`]*`|\"[^\"]*\"|(?<!\w)'[^']*'"
    r"|(?<![\w-])(?P<flag>--[a-z][a-z-]+)(?: [A-Z][A-Z/]+\b)?|GET /v1/(?P<section>[a-z]+)"
)
_SENTENCE_START = re.compile(r"(?:^|(?<=\. ))the ")
_UPLOAD = re.compile(r"^(?:file|predictions|cases): ")  # the request's field, which no page shows


def worded(message: str) -> str:
    changed = _NAMES.sub(_in_words, message)
    return message if changed == message else _SENTENCE_START.sub("The ", changed)


def warned(warning: str) -> str:
    return sentence(_UPLOAD.sub("", warning)) if _UPLOAD.match(warning) else worded(warning)


def sentence(message: str) -> str:
    """A message of our own that may have been written to follow a colon."""
    text = worded(message)
    return closed(f"{text[:1].upper()}{text[1:].removesuffix('.')}.")


def closed(text: str) -> str:
    """An engine's message may bring its own end to the sentence that quotes it."""
    return text[:-1] if text.endswith(("!.", "?.")) else text


def _in_words(name: re.Match[str]) -> str:
    if name["section"]:
        return f"the {name['section'].capitalize()} page"
    if name["flag"]:  # the others can only be set where the service is started
        return _FLAGS.get(name["flag"], f"the service's “{name['flag'][2:].replace('-', ' ')}” setting")
    return name[0]
