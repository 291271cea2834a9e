"""Exit codes."""

from enum import IntEnum


class Exit(IntEnum):
    DONE = 0
    GATE_FAILED = 1
    BAD_INPUT = 2
    UNSCORED = 3
    INTERRUPTED = 130
    PIPE_CLOSED = 141
