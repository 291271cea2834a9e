"""The ``rose`` command."""

import errno
import gc
import os
import sys
import traceback
from collections.abc import Sequence
from importlib import import_module

from rose.errors import Outage, RoseError, bug_report
from rose.phrases import one_line
from rose_api.cli.exits import Exit
from rose_api.cli.parser import build_parser


def main(argv: Sequence[str] | None = None) -> int:
    # Syntax trees and rows are made by the million, so cycles are sought less often than by default.
    gc.set_threshold(50_000, 20, 20)
    try:
        arguments = build_parser().parse_args(argv)
        if note := getattr(arguments, "config_note", ""):
            print(one_line(note), file=sys.stderr)
        # Each command's module is loaded only when it runs, which keeps the start quick.
        code: Exit = import_module(f"rose_api.cli.{arguments.command}").run(arguments)
        sys.stdout.flush()
    except RoseError as error:
        print(f"rose: {error}", file=sys.stderr)
        return Exit.UNSCORED if isinstance(error, Outage) else Exit.BAD_INPUT
    except KeyboardInterrupt:
        print("\nrose: interrupted. Give the same command again to resume.", file=sys.stderr)
        return Exit.INTERRUPTED
    except BrokenPipeError:  # as in `rose ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.PIPE_CLOSED
    except Exception as error:
        if getattr(error, "errno", None) not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            # Python's own exit code, 1, would say that a gate had failed.
            traceback.print_exc()
            print(f"rose: {bug_report(error)}", file=sys.stderr)
            return Exit.UNSCORED
        assert isinstance(error, OSError)
        print(f"rose: {error.strerror}. Make room, then give the same command again.", file=sys.stderr)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.BAD_INPUT
    return code
