"""Splits a glossary in Markdown or plain text into definitions."""

import re

from rose.glossary import Definition


def text_definitions(text: str) -> list[Definition]:
    lines = (" ".join(line.split()).lstrip("-* ") for line in text.split("\n"))
    return [Definition(line, tuple(re.findall(r"^(.{1,60}?)\s*[:=]", line))) for line in lines if line]
