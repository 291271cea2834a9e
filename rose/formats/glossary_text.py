"""Splits a glossary in Markdown or plain text into definitions, and finds the term that each defines.

A wrong guess at a term only changes when an entry is shown.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from rose.glossary import Definition

_FRONT_MATTER = re.compile(r"\A---\n(?:(?:title|author|date|tags|layout|id|slug|sidebar\w*):.*\n)(?:.*\n)*?---\n")
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)
_BULLET = re.compile(r"^([ \t]*)[\u2022\u25e6\u25aa\u00b7\u2013\u30fb][ \t]*", re.MULTILINE)  # as word processors write
_BOLD = re.compile(r"(?<![\w*])\*\*(?=\S)(.{1,300}?)(?<=\S)\*\*")
_LINK = re.compile(r"\[([^][]+)\]\((?:https?:|#|\.|/)[^()\s]*\)")
_SIGN = r" ?(?::(?!:|//|\d\d)|\uff1a|(?<![<>!])=|\t|\u2014|\s(?:--?|\u2013|->|\u2192)\s)"
_VERB = r"\s(?:is defined as|is|are|means?|refers? to|stands for)\s"
_BRACKETS = r"[(\uff08]([^()\uff08\uff09]*)[)\uff09]"
_LABEL = re.compile(rf"\*\*(.{{1,80}}?)\*\*(?:\s*{_BRACKETS})?|((?:{_BRACKETS}|[^()\uff08\uff09]){{1,80}}?){_SIGN}")
_SUBJECT = re.compile(rf"((?:{_BRACKETS}|[^(),]){{1,60}}?){_VERB}")
_ALSO = r"(?:also (?:known as|called)|a\.?k\.?a\.?|synonyms?|alias(?:es)?|abbreviations?|acronyms?)"
_OTHER_NAMES = re.compile(rf"\b{_ALSO}(?!\w):?\s*([^.;:()]+)", re.IGNORECASE)
_TERM_HEADER = re.compile(r"term|name|metric|kpi|concept|column|field", re.IGNORECASE)
# A label like these begins a part of a definition, not a new one.
_PART = re.compile(
    rf"{_ALSO}|definition|description|meaning|formula|calculation|sql|source|owner|notes?|examples?|filters?",
    re.IGNORECASE,
)
_SENTENCE_GAP = re.compile(r"(?<=\.) (?=[A-Z])|(?<=\u3002)")
_SQL = re.compile(r"\bselect\b|\bcase when\b|\w\(", re.IGNORECASE)
_SQL_GOES_ON = re.compile(r"(?:SELECT|FROM|WHERE|AND|OR|ON|(?:\w+ )?JOIN|CASE|WHEN|HAVING|(?i:where|and|or))\s|\)")
_LONGEST_LABEL = 10  # words
_FULL_LINE = 50  # characters. A shorter line was not ended for want of room
_LONGEST_SECTION = 800  # characters. A longer section is split, so that a case can be shown only a part


@dataclass
class _Block:
    text: str
    label: str = ""  # what stands before its colon or the like
    continues: bool = False  # it belongs to the block before it, as SQL does
    inner_labels: list[str] = field(default_factory=list)  # of the blocks that it took in


@dataclass
class _Section:
    headings: tuple[str, ...]
    blocks: list[_Block] = field(default_factory=list)
    titled: bool = False  # its heading is the file's title, which is a term only if one short definition follows


def text_definitions(text: str) -> list[Definition]:
    sections = _sections(text)
    # A label that most sections repeat, such as "Grain", is a part of a form that each fills in.
    labels = Counter(label for section in sections for label in {block.label for block in section.blocks})
    parts = {label for label, count in labels.items() if label and count > max(3, len(sections) / 2)}
    return [definition for section in sections for definition in _definitions(section, parts)]


def _definitions(section: _Section, parts: set[str]) -> Iterator[Definition]:
    blocks: list[_Block] = []
    for block in section.blocks:
        is_part = _is_part(block.label, parts)
        last = blocks[-1] if blocks else None
        fills_in = last and is_part and (last.label or not section.headings)
        explains = last and last.text.rstrip(":") == last.label and not block.label
        if last and (block.continues or fills_in or explains):
            last.text = _joined([f"{last.label}:" if explains else last.text, block.text])
            last.inner_labels += [block.label, *block.inner_labels]
        else:
            blocks.append(replace(block, label="" if is_part else block.label))
    body = [block for block in blocks if not block.label]
    short = sum(len(block.text) for block in body) <= _LONGEST_SECTION
    several = len(blocks) > 1 and (not short or body != blocks or any(_subject(each.text) for each in blocks[1:]))
    headings = () if section.titled and several else section.headings
    heading = " > ".join(headings)
    topics = [name for each in headings[-1:] for name in _names(_label(each) or each)]
    if heading and len(body) > 1 and short:
        inner = [label for block in body for label in (_subject(block.text), *block.inner_labels)]
        whole = _Block(_joined([block.text for block in body]), inner_labels=inner)
        blocks = [whole, *(block for block in blocks if block.label)]
    for block in blocks:
        terms = _names(block.label or _subject(block.text)) + topics
        others = _OTHER_NAMES.findall(block.text) + [each for each in block.inner_labels if not _is_part(each, parts)]
        terms += [name for names in others for name in _names(names)]
        prefix = heading and heading + (" > " if block.label else ": ")
        yield Definition(prefix + block.text, tuple(dict.fromkeys(terms)))


def _sections(text: str) -> list[_Section]:
    text = _COMMENT.sub("", _FRONT_MATTER.sub("", text.replace("\r\n", "\n").lstrip("\ufeff")))
    # In plain text an indented line is not code, and <name> is not HTML.
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table")
    parser.disable(["code", "html_block", "reference", "inline"])
    nodes = SyntaxTreeNode(parser.parse(_BULLET.sub(r"\1- ", text))).children
    levels = [node.tag for node in nodes if node.type == "heading"]
    sections, open_headings = [_Section(())], dict[str, str]()
    for previous, node, following in zip([None, *nodes], nodes, [*nodes[1:], None], strict=False):
        if node.type != "heading":
            sections[-1].blocks += _blocks(node, previous)
            continue
        open_headings = {level: heading for level, heading in open_headings.items() if level < node.tag}
        heading = _text(node).rstrip(":")
        is_title = previous is None and levels.count(node.tag) == 1 and (len(levels) > 1 or node.tag == "h1")
        if following is None or (following.type == "heading" and following.tag <= node.tag):
            if not is_title and not _is_title(heading):  # all of the definition is in its heading
                sections.append(_Section(tuple(open_headings.values()), [_Block(heading, _label(heading))]))
        elif is_title and following.type != "paragraph":
            sections.append(_Section(()))
        elif is_title:
            sections.append(_Section((heading,), titled=True))
        elif _PART.fullmatch(heading) and open_headings and sections[-1].headings == tuple(open_headings.values()):
            sections[-1].blocks.append(_Block(f"{heading}:", continues=True))
        else:
            open_headings[node.tag] = heading
            sections.append(_Section(tuple(open_headings.values())))
    return [section for section in sections if section.blocks]


def _blocks(node: SyntaxTreeNode, previous: SyntaxTreeNode | None = None) -> Iterator[_Block]:
    introduced = previous is not None and previous.type == "paragraph" and _text(previous).endswith(":")
    if node.type == "paragraph":
        yield from _paragraph(node.children[0].content)
    elif node.type == "table":
        yield from _rows(node)
    elif node.type == "fence" and (node.info not in ("", "text", "markdown") or _SQL.search(node.content)):
        yield _Block(_text(node), continues=True)
    elif node.type == "fence":
        yield from _paragraph(node.content)
    elif node.type == "blockquote":
        yield from (block for child in node.children for block in _blocks(child))
    elif node.type.endswith("_list"):
        items = [block for item in node.children for block in _item(item)]
        conditions = introduced and sum(len(item.text) for item in items) <= _LONGEST_SECTION
        yield from (replace(item, continues=conditions or item.continues) for item in items)


def _item(item: SyntaxTreeNode) -> Iterator[_Block]:
    """A bullet with all that is nested in it, unless that is a long list under a category."""
    text = _text(item)
    if len(text) > _LONGEST_SECTION and any(child.type.endswith("_list") for child in item.children):
        first, *rest = (block for child in item.children for block in _blocks(child))
        yield first
        category = first.label or (first.text if len(first.text) <= 40 else "")
        for block in rest:
            yield replace(block, text=f"{category} > {block.text}") if category and not block.continues else block
    elif text:
        own, *nested = [node.content for node in item.walk() if node.type == "inline"] or [""]
        label = _label(own) or (_clean(own) if len(item.children) > 1 and _is_title(own) else "")
        yield _Block(text, label, inner_labels=list(map(_label, nested)))


def _paragraph(text: str) -> Iterator[_Block]:
    """Plain text has a definition on each line, or wraps one over several, or puts it below its term."""
    pieces = (_SENTENCE_GAP.split(line) if len(line) > _LONGEST_SECTION else [line] for line in text.split("\n"))
    lines = [line.strip() for each in pieces for line in each if line.strip()]
    entries: list[list[str]] = []
    for line in lines:
        if not entries or not _goes_on(entries[-1], line):
            entries.append([])
        entries[-1].append(line)
    for first, *rest in entries:
        if rest and _is_title(first):
            yield _Block(f"{_clean(first)}: {_clean(' '.join(rest)).lstrip(': ')}", _clean(first))
        else:
            yield _Block(_clean(" ".join([first, *rest])), _label(first))


def _goes_on(entry: list[str], line: str) -> bool:
    """Whether a line belongs to the entry whose lines come before it."""
    first, last, label = entry[0], entry[-1], _label(line)
    if sum(map(len, entry)) > _LONGEST_SECTION * (4 if _label(first) else 1):
        return False
    if last.endswith((",", ":", "=", "(")) or line.startswith(":") or _SQL_GOES_ON.match(line):
        return True
    if len(last) > _FULL_LINE and line[0].islower() and not 0 < len(label.split()) <= 2:
        return True
    if len(entry) == 1 and _is_title(first):
        return not label
    if label or _subject(line):
        return False
    if last.endswith((".", "\u3002")):
        return bool(_label(first)) or _is_title(first)
    return len(last) > _FULL_LINE or line[0].islower() or _is_title(first)


def _rows(table: SyntaxTreeNode) -> Iterator[_Block]:
    headers, *rows = ([_text(cell) for cell in row.children] for part in table.children for row in part.children)
    at = next((at for at, header in enumerate(headers) if _TERM_HEADER.search(header)), 0)
    for row in rows:
        cells = [(header, cell) for index, (header, cell) in enumerate(zip(headers, row, strict=True)) if index != at]
        said = [cell if len(cells) == 1 or not header else f"{header}: {cell}" for header, cell in cells if cell]
        if text := ": ".join(filter(None, [row[at], _joined(said)])):
            yield _Block(text, row[at] if _is_short(row[at]) else "")


def _text(node: SyntaxTreeNode) -> str:
    if node.type == "fence":
        return sql_line(node.content)
    return _clean(node.content) if node.type == "inline" else _joined([_text(child) for child in node.children])


def sql_line(sql: str) -> str:
    """SQL on one line. A comment is closed, so that it does not seem to take in what follows."""
    closed = re.sub(r"('[^']*')|--(.*)", lambda match: match[1] or f"/* {match[2].strip()} */", sql)
    return " ".join(closed.split())


def _clean(text: str) -> str:
    return " ".join(_LINK.sub(r"\1", _BOLD.sub(r"\1", text)).replace("<br>", " ").split())


def _joined(texts: list[str]) -> str:
    texts = [text for text in texts if text]
    return " ".join([*(text if text[-1] in ".:;,\u3002" else f"{text};" for text in texts[:-1]), *texts[-1:]])


def _label(line: str) -> str:
    match = _LABEL.match(line)
    label = _clean(match[3] or match[0]).rstrip(":") if match else ""
    if match and _TERM_HEADER.fullmatch(label) and _is_title(line[match.end() :]):  # as "Term: Yield"
        return _clean(line[match.end() :]).lstrip(": ") or label
    return label if _is_short(label) else ""


def _subject(sentence: str) -> str:
    match = _SUBJECT.match(sentence)
    return match[1] if match else ""


def _is_part(label: str, parts: set[str]) -> bool:
    return label in parts or bool(_PART.fullmatch(label))


def _is_short(text: str) -> bool:
    return len(re.sub(_BRACKETS, "", text).split()) <= _LONGEST_LABEL


def _is_title(line: str) -> bool:
    """Whether a line is only a term, with its definition below."""
    plain = _clean(line)
    return (
        len(plain) <= _FULL_LINE and len(plain.split()) <= 5 and not re.search(rf"{_SIGN}|{_VERB}|[.,;\u3002]$", plain)
    )


def _names(label: str) -> list[str]:
    """The names in a label such as `Net revenue (NR, takings) for a shop`."""
    label = re.sub(r"^\d+(?:\.\d+)*[.)]?\s(?=[A-Z])", "", label)  # a heading's number
    outside = re.sub(_BRACKETS, " ", label)
    pieces = [outside, *re.split(_BRACKETS, label)[:2], *re.findall(_BRACKETS, label)]
    pieces += re.findall(r'["\u201c`](.{1,80}?)["\u201d`]', label) + re.findall(r"\b[A-Z]{2,6}\b", label)
    pieces += re.findall(r"\w\.(\w+)$", outside.strip("` "))  # a column after its table
    names = (name for piece in pieces for name in re.split(r"[,;/\u3001]|\sor\s", piece))
    bare = (re.sub(rf"^(?:an?|the|or|{_ALSO}):?\s", "", name.strip(), flags=re.IGNORECASE) for name in names)
    return [name for each in bare if (name := " ".join(each.split()).strip("\"'`*_\u201c\u201d: "))]
