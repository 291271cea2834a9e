"""Tells a policy's turns from its feedback, in text that has no role markers.

Feedback on a malformed turn quotes templates, which have the tags of a turn. So the text is cut into passages that
could each be a turn, and a passage is known for a quotation by what it holds and by what stands around it.
"""

import re
from dataclasses import dataclass

from rose.rewards.tags import JOINED, PAYLOADS, REBUKE, Block, blocks_in, in_sentence

_RESPONSE = re.compile(r"<tool_response>(?:(?!<tool_response>).)*?</tool_response>", re.DOTALL)
_LEAD_IN = re.compile(r"^#+ |^\W*(?:option|example|template)\b[^.!]*$|(?::\**|\be\.g\.,?|```\w+)$", re.IGNORECASE)
_HANDING_OVER = re.compile(r"\b(?:again|retry|continue|your turn|assistant|results?|rows|output)\W*$", re.IGNORECASE)
_STAND_IN = re.compile(r"(?<![\w%'])(?:\.\.\.|…)(?![\w%'])|(?<![\w%'])your[ _](?:\w+[ _])?(?:sql|query)", re.IGNORECASE)
_STAND_IN_THOUGHT = re.compile(r"\W*(?:\w+ )?(?:your (?:\w+ )?)?(?:reasoning|thoughts?|thinking)\b[\w ]{0,30}\W*", re.I)
_END_TOKEN = re.compile(r"<\|\w+\|>|</s>")


@dataclass(frozen=True, slots=True)
class _Passage:
    """Blocks that could be one turn, with the text between them and the passages on either side."""

    blocks: list[Block]
    before: str
    after: str
    in_sentence: bool
    is_last: bool

    def has(self, *tags: str) -> bool:
        return any(block.tag in tags and block.content is not None for block in self.blocks)

    @property
    def is_whole(self) -> bool:
        return self.has("think") and self.has("action") and self.has(*PAYLOADS.values())

    @property
    def has_thought(self) -> bool:
        """A chat template may have supplied the opening tag."""
        return self.blocks[0].tag == "think" or self.before.rstrip().endswith("</think>")

    @property
    def has_stand_in(self) -> bool:
        """Whether it says what to write, as "..." and "your SQL" do."""
        return any(
            _STAND_IN_THOUGHT.fullmatch(block.content) if block.tag == "think" else _STAND_IN.search(block.content)
            for block in self.blocks
            if block.content
        )

    @property
    def is_introduced(self) -> bool:
        return _leads_in(self.before) or (self.in_sentence and not _HANDING_OVER.search(self.before[-200:]))

    def is_quoted(self, *, in_rebuke: bool, follows_quotation: bool) -> bool:
        if not self.has_thought and (in_rebuke or not self.has("action")):
            if self.has_stand_in or self.is_introduced or (follows_quotation and not self.before.strip()):
                return True
            # A turn with no thought is rebuked at once, unless it is the last.
            ends = self.is_last and not _END_TOKEN.sub("", self.after).strip()
            cut_short = self.is_last and self.blocks[-1].content is None
            return not (ends or cut_short or REBUKE.match(self.after.lstrip().removeprefix("user").lstrip()))
        if not in_rebuke:
            return self.in_sentence and not self.has("think", "action")
        if self.has_stand_in or self.is_introduced:
            return True
        # A real turn gets feedback, and a real answer ends the episode.
        goes_on = not self.is_last and not REBUKE.search(self.after)
        return goes_on and (self.has("answer") or not self.after.strip() or _leads_in(self.after))


def turns_and_feedback(text: str) -> tuple[list[tuple[int, int]], list[str]]:
    """Where each of the policy's turns starts and ends, and the rest of the text, with each rebuke opening a line."""
    spans = _turn_spans(text)
    told = _between(text, spans)
    return spans, [re.sub(JOINED, lambda rebuke: f"\n{rebuke[0]}", each) for each in told]


def _turn_spans(text: str) -> list[tuple[int, int]]:
    passages = _passages(text)
    acted = any(block.tag in ("action", "tool_call") for passage in passages for block in passage.blocks)
    rebukes = (found[0] for passage in passages for found in REBUKE.finditer(passage.before))
    if not acted and not any("format" in rebuke.lower() for rebuke in rebukes):
        return [(0, len(text))]  # nothing was done that could be answered
    spans: list[tuple[int, int]] = []
    in_rebuke = quoted = malformed = False
    for passage in passages:
        in_rebuke = in_rebuke or bool(REBUKE.search(passage.before) or (malformed and passage.before.strip()))
        quoted = bool(spans or in_rebuke) and passage.is_quoted(in_rebuke=in_rebuke, follows_quotation=quoted)
        if quoted:
            continue
        last = passage.blocks[-1]
        end = last.end
        if last.content is None or last.tag not in PAYLOADS.values():  # nothing but the feedback shows where it ends
            end += rebuke.start() if (rebuke := REBUKE.search(passage.after)) else len(passage.after)
        spans.append((passage.blocks[0].start, end))
        in_rebuke, malformed = False, not passage.is_whole
    return spans


def _passages(text: str) -> list[_Passage]:
    runs: list[list[Block]] = []
    delivered = False
    for block in blocks_in(_RESPONSE.sub(lambda rows: " " * len(rows[0]), text)):
        gap = text[runs[-1][-1].end : block.start] if runs else ""
        if not runs or block.tag == "think" or (delivered and gap.strip()) or REBUKE.search(gap):
            runs.append([])
            delivered = False
        runs[-1].append(block)
        delivered = delivered or block.tag in PAYLOADS.values()
    gaps = _between(text, [(run[0].start, run[-1].end) for run in runs])
    return [
        _Passage(run, gaps[index], gaps[index + 1], in_sentence(text, run[0].start), run is runs[-1])
        for index, run in enumerate(runs)
    ]


def _between(text: str, spans: list[tuple[int, int]]) -> list[str]:
    """The text before each span, and after the last."""
    ends, starts = [0, *(end for _, end in spans)], [*(start for start, _ in spans), len(text)]
    text = text.replace("<tool_response>", "\n".rjust(len("<tool_response>")))  # offsets are kept
    return [text[end:start] for end, start in zip(ends, starts, strict=True)]


def _leads_in(words: str) -> bool:
    """Whether the words end by announcing an example."""
    lines = [line.strip() for line in words.splitlines() if line.strip() not in ("", "```")]
    line = lines[-1][-200:] if lines else ""
    return bool(_LEAD_IN.search(line)) and not _HANDING_OVER.search(line)
