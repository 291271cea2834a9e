"""Prints the offline judge's agreement with labelled cases, then writes how often each ground was right."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from rose.errors import RoseError
from rose.judging.offline.calibration import RATES
from rose_validation.training.corpus import read_corpus
from rose_validation.training.examples import gather
from rose_validation.training.figures import report
from rose_validation.training.fitting import fit


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m rose_validation.training", description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA_FOLDER", help="holds labelled/, minidev/ and databases/")
    parser.add_argument("--out", type=Path, default=RATES, help="the file to write (default: the judge's own)")
    options = parser.parse_args(arguments)
    if options.out.is_dir() or not options.out.parent.is_dir():
        parser.error(f"--out must name a file in a folder that exists, not {options.out}")
    try:
        examples = gather(read_corpus(options.data), options.data / "databases")
    except RoseError as error:
        print(error, file=sys.stderr)
        return 2
    print(*report(examples), sep="\n")
    fit(examples).write(options.out)
    print(f"Wrote {options.out}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
