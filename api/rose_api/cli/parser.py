"""Every command and flag. Nothing slow may be imported here."""

import argparse
import difflib
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from rose import __version__
from rose.providers import model_forms
from rose.runs.options import OTHER_METRICS
from rose_api.cli.config import flags_of, settings_for
from rose_api.cli.options import (
    add_allow_unscored,
    add_config,
    add_daemon_options,
    add_databases,
    add_fields,
    add_gold,
    add_json,
    add_logs,
    add_model_options,
    add_outputs,
    add_recorded,
    add_run_options,
    add_show,
    count,
    or_from_environment,
    percent,
    probability,
)
from rose_api.cli.run_flags import add_conversation, add_system
from rose_api.cli.solve_flags import add_solve
from rose_api.cli.train_flags import add_training

_EXIT_CODES = "exit codes: 0 done, 1 a threshold or gate failed, 2 bad input, 3 some cases unscored"
_NOT_ABOUT_A_PROJECT = ("demo", "judges", "data", "serve", "worker", "backup", "restore", "prune", "train")


class _Command(argparse.ArgumentParser):
    """Takes from rose.toml what the command line leaves out."""

    name = ""
    configured: Mapping[str, argparse.ArgumentParser] = {}  # the commands that read the file

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> tuple[Any, list[str]]:
        if self.name not in self.configured:
            return self._parse(args, namespace), []
        blank = argparse.Namespace(**dict.fromkeys(action.dest for action in self._actions))
        given = self._parse(args, blank, optional=[flag.dest for flag in flags_of(self).values()])
        settings = settings_for(self.name, self.configured, given)
        known = self._parse(args, optional=settings.values)
        vars(known).update(settings.values, config_note=settings.note)
        known.folder_of = dict.fromkeys(settings.values, settings.folder)
        return known, []

    def _parse(self, args: Any, namespace: Any = None, optional: Collection[str] = ()) -> Any:
        """Refuses an unknown flag itself, so that the message has this command's usage and its nearest flag."""
        self.usage = self.usage or self.format_usage().removeprefix("usage: ")  # before any flag is made optional
        relaxed = [action for action in self._actions if action.required and action.dest in optional]
        for action in relaxed:
            action.required = False
        try:
            known, unknown = super().parse_known_args(args, namespace)
        finally:
            for action in relaxed:
                action.required = True
        if unknown:
            flags = re.findall(r"--[a-z-]+", self.format_usage())
            nearest = difflib.get_close_matches(unknown[0].partition("=")[0], flags, 1, 0.7)
            self.error(f"unrecognized arguments: {' '.join(unknown)}" + "".join(f". Is {n} meant?" for n in nearest))
        return known


def build_parser(*, lenient: bool = False) -> argparse.ArgumentParser:
    """A lenient parser requires no argument of a command."""
    parser = argparse.ArgumentParser(
        prog="rose",
        description="Tells whether text-to-SQL predictions answer the user's question. New here? Try `rose demo`.",
        epilog=_EXIT_CODES,
    )
    parser.add_argument("--version", action="version", version=f"rose {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND", parser_class=_Command)
    configured: dict[str, argparse.ArgumentParser] = {}
    for name, (summary, add_arguments) in _COMMANDS.items():
        description = summary[0].upper() + summary[1:] + "."
        add_arguments(command := commands.add_parser(name, help=summary, description=description, epilog=_EXIT_CODES))
        command.name, command.configured = name, configured
        if name not in _NOT_ABOUT_A_PROJECT:
            add_config(command)
            configured[name] = command
        for action in command._actions if lenient else ():
            action.required = False
    return parser


def _demo(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, help="keep the example's files here, to try other commands")
    add_json(parser)


def _score(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("predictions", type=Path, help="cases as JSON, CSV, Excel or Parquet, or a BIRD or Spider prediction file")
    add_databases(parser)
    add("--server", metavar="URL", help="score on a service instead, with the key in ROSE_API_KEY")
    add("--name", help="with --server, the system's name on leaderboards (default: the file's)")
    add(
        "--dataset", type=Path, metavar="FILE", help="the questions and golds, such as dev.json; or a service's dataset"
    )
    _scoring(parser)


def _run(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", type=Path, help="the questions and golds, as JSON, CSV, Excel or Parquet")
    add_system(parser)
    add_databases(parser)
    _scoring(parser)


def _scoring(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_gold(parser)
    add_fields(parser)
    add_recorded(parser)
    add("--fail-under", type=percent, metavar="PERCENT", help="exit with 1 if ROSE is below this, from 0 to 100")
    add_allow_unscored(parser)
    add(
        "--also", action="append", default=[], choices=OTHER_METRICS, help="report this comparison too; may be repeated"
    )
    add("--rulings", type=Path, metavar="FILE", help="verdicts that overrule the judge; see rose rule")
    add(
        "--save-rulings",
        type=Path,
        metavar="FILE",
        help="add a model's verdicts to these rulings, to replay with no key",
    )
    add("--save-baseline", type=Path, metavar="FILE", help="write a baseline for rose compare, with no rows in it")
    add_outputs(parser, "html", "junit", "markdown")
    add_logs(parser)
    add_run_options(parser)


def _rule(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, help="the output of rose score --json")
    add("id", help="the question's id")
    add("ruling", choices=["pass", "fail"])
    add("--rulings", type=Path, required=True, metavar="FILE", help="the JSON Lines file to add it to")
    add("--repeat", type=count, metavar="N", help="after rose run --repeats, which of the question's answers")
    add("--note", default="", help="why; shown as the verdict's reason")
    add("--author", help="default: your login name")
    add_json(parser)


def _validate(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("labelled", type=Path, help="cases with a label of 1 or 0, rulings, or rose-vec once it is fetched")
    source = parser.add_mutually_exclusive_group().add_argument
    source("--databases", metavar="DIR|URL", help="run the judge on these databases")
    source("--verdicts", type=Path, metavar="FILE", help="measure recorded verdicts: a question_id and a score each")
    add_fields(parser)
    add_recorded(parser)
    add("--against", metavar="JUDGE|FILE", help="gate on a validated judge or recorded verdicts; exit with 1 if worse")
    add("--repeats", type=int, default=1, metavar="N", help="judge N times over, and report how often verdicts flip")
    add_run_options(parser)


def _judges(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    new = actions.add_parser("add", help="register a judge, and print its name")
    new.add_argument("model", help=model_forms())
    add_model_options(new.add_argument)
    new.add_argument("--month", metavar="YYMM", help="for the name (default: the snapshot's month, or this one)")
    for stage in ("prover", "refuter"):
        new.add_argument(f"--{stage}-prompt", type=Path, metavar="FILE", help="use this text, not the bundled one")
    actions.add_parser("list", help="list the judges and the history of promotions")
    show = actions.add_parser("show", help="show a judge's definition and validations")
    show.add_argument("name", nargs="?", help="default: the official judge")
    promote = actions.add_parser("promote", help="make a validated judge official, if it passes the gate")
    promote.add_argument("name")
    promote.add_argument("--against", metavar="JUDGE", help="an incumbent, such as the recorded ROSE-o3-2504")
    promote.add_argument("--force", metavar="REASON", help="promote whatever the gate says, and record why")
    rollback = actions.add_parser("rollback", help="undo the last promotion")
    rollback.add_argument("--reason", help="recorded in the history")
    add_json(parser)
    for action in actions.choices.values():
        add_json(action, default=argparse.SUPPRESS)


def _data(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("action", choices=["fetch"])
    add("name", choices=["rose-vec"], help="the paper's expert labels, with the verdicts of ROSE-o3-2504")
    add("--from", dest="origin", metavar="DIR|URL", help="a clone or a mirror of the authors' repository")
    add("--to", type=Path, metavar="DIR", help="where to write (default: data in ROSE_HOME)")
    add_json(parser)


def _dataset(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", type=Path, help="the questions and golds, such as dev.json")
    add_gold(parser)
    add_fields(parser)


def _audit(parser: argparse.ArgumentParser) -> None:
    _dataset(parser)
    add = parser.add_argument
    add_databases(parser, required=True)
    add("--submissions", type=Path, metavar="DIR", help="a prediction file for each system, to pool as evidence")
    add("--threshold", type=probability, metavar="P", help="tag GoldX from this probability, between 0 and 1")
    add_outputs(parser, "html", "csv", "markdown")
    add_run_options(parser)


def _review(parser: argparse.ArgumentParser) -> None:
    _dataset(parser)
    add = parser.add_argument
    add("id", nargs="?", help="the question's id; with none, list the findings")
    add(
        "action",
        nargs="?",
        choices=["accept", "edit", "dismiss", "add-gold", "remove-gold", "rewrite", "drop", "undo"],
        help="with none, show the finding",
    )
    add("--databases", metavar="DIR|URL", help="where a new gold is tried out")
    add("--sql", help="the new gold, for edit and add-gold")
    add("--number", type=int, metavar="N", help="which gold to edit or remove, or which reading to accept (default: 1)")
    add("--question", help="the new wording, for rewrite")
    add("--hint", help="the new hint, for rewrite")
    add("--note", default="", help="kept with the decision")
    add("--author", help="default: your login name")
    add_show(parser)
    add_json(parser)


def _publish(parser: argparse.ArgumentParser) -> None:
    _dataset(parser)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="FILE", help="where to write the new edition")
    add("--databases", metavar="DIR|URL", help="the one database, if the dataset has no db_id")
    add("--format", choices=["bird", "spider"], help="its layout (default: the dataset's)")
    add("--gold-out", type=Path, metavar="FILE", help="also write its golds as SQL<tab>db_id lines")
    add_json(parser)


def _leaderboard(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("submissions", type=Path, help="a folder with one prediction file for each system")
    add("--dataset", type=Path, required=True, metavar="FILE", help="the questions and golds, such as dev.json")
    add_databases(parser)
    add_gold(parser)
    add_fields(parser)
    add_recorded(parser)
    add(
        "--verdicts", type=Path, metavar="DIR", help="import recorded verdicts, a file for each system, and run nothing"
    )
    add("--baseline", metavar="ID|FILE", help="re-score, by default with this board's judge, and show who moved")
    add("--pair", nargs=2, action="append", default=[], metavar="SYSTEM", help="say whether these two really differ")
    add("--made-for", type=Path, metavar="FILE", help="the version of the dataset that the predictions answer")
    add("--yes", action="store_true", help="do not ask before paying for a re-score")
    add_outputs(parser, "html", "csv", "markdown")
    add_run_options(parser)
    parser.set_defaults(timeout_seconds=None)  # so that a baseline's limit can stand in


def _compare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, help="the output of rose score --json")
    add("--baseline", type=Path, required=True, metavar="FILE", help="the same, or the file of --save-baseline")
    add_databases(parser)
    add("--dataset", type=Path, metavar="FILE", help="with --databases, the run's dataset, if its golds are tables")
    add_fields(parser)
    add("--rulings", type=Path, metavar="FILE", help="with --databases, the run's rulings")
    add("--max-regressions", type=count, metavar="N", help="exit with 1 if more cases than this are newly broken")
    add_allow_unscored(parser)
    add("--common", action="store_true", help="if the dataset or rulings have changed, compare the other questions")
    add_outputs(parser, "junit", "markdown")
    add_run_options(parser)
    parser.epilog = (
        "With --databases, the baseline's predictions are scored again on today's data and golds. The judge, clock and "
        f"limits are read from the run. Give its other options, such as --rulings and --glossary, again. {_EXIT_CODES}"
    )


def _candidates(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("candidates", type=Path, help="a FlexSQL run folder, or records whose `candidates` is a list of SQL")
    add_databases(parser, required=True)
    add("--dataset", type=Path, metavar="FILE", help="the questions and golds")
    add_fields(parser)
    add("-k", type=count, metavar="K", help="take only each question's first K candidates")
    add_run_options(parser)


def _episodes(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, help="the output of rose interact, BIRD-Interact or LiveSQLBench, or multi-turn predictions")
    add_databases(parser, required=True)
    add("--dataset", type=Path, metavar="FILE", help="the tasks, or the conversations' utterances")
    add("--gold", type=Path, metavar="FILE", help="the golds, where they are kept apart")
    add("--knowledge", type=Path, metavar="DIR", help="holds each database's <db>_kb.jsonl")
    add("--cases-out", type=Path, metavar="FILE", help="also write each turn as a case, for rose score or the service")
    add_outputs(parser, "html")
    add_run_options(parser)


def _interact(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", type=Path, metavar="tasks", help="BIRD-Interact's, or cases that each have a clear_question")
    add_conversation(parser)
    add_databases(parser, required=True)
    add("--gold", type=Path, metavar="FILE", help="BIRD-Interact's golds, where they are kept apart")
    add("--knowledge", type=Path, metavar="DIR", help="holds each database's knowledge base and column meanings")
    add_fields(parser)
    add("--fail-under", type=percent, metavar="PERCENT", help="exit with 1 if the reward, times 100, is below this")
    add("--out", type=Path, metavar="FILE", help="write the conversations as JSON Lines, for rose episodes")
    add_outputs(parser, "html")
    add_run_options(parser)


def _rewards(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("trajectories", type=Path, help="a file or folder of rollouts in TRUST-SQL's four-phase protocol")
    add("--databases", metavar="DIR|URL", help="without it, only the format and the proposal are rewarded")
    add("--dataset", type=Path, metavar="FILE", help="the questions, golds and gold schemas, if the rollouts lack them")
    add_run_options(parser)


def _serve(parser: argparse.ArgumentParser) -> None:
    or_from_environment(parser.add_argument)("--port", type=int, default=8000, metavar="N", help="default: %(default)s")
    add_daemon_options(parser)


def _worker(parser: argparse.ArgumentParser) -> None:
    add = or_from_environment(parser.add_argument)
    add("--metrics-port", type=int, metavar="N", help="serve Prometheus metrics here, with no key")
    add_daemon_options(parser)


def _backup(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="where to write it")
    parser.add_argument("--replace", action="store_true", help="overwrite the file, if it exists")
    add_json(parser)


def _restore(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="what rose backup wrote")
    parser.add_argument("--replace", action="store_true", help="discard all that the store holds now")
    add_json(parser)


def _prune(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--older-than", type=count, metavar="DAYS", help="also remove cached results that are unused for so long")
    add("--runs", action="store_true", help="also remove the service's runs of that age, unless they are in use")
    add("--replies", action="store_true", help="also remove model replies of that age, which were paid for")
    add("--dry-run", action="store_true", help="say what would go, and remove nothing")
    add_json(parser)


_COMMANDS = {
    "demo": ("score a bundled example, with no key and no server", _demo),
    "score": ("score predictions, with EX beside", _score),
    "run": ("ask your system the questions, and score its answers", _run),
    "rule": ("overrule a verdict, for all later runs", _rule),
    "compare": ("set a run against a baseline, for CI", _compare),
    "leaderboard": ("rank many systems, or re-score them", _leaderboard),
    "candidates": ("Pass@k and Majority@k for several candidates a question", _candidates),
    "interact": ("hold a conversation between your system and a simulated user, and judge it", _interact),
    "episodes": ("score conversations, turn by turn", _episodes),
    "rewards": ("reward rollouts, for training", _rewards),
    "train": ("train a model to explore a schema and write SQL, with ROSE as the reward", add_training),
    "validate": ("measure a judge against labelled cases", _validate),
    "judges": ("add, list, show, promote and roll back judges", _judges),
    "data": ("fetch the expert set", _data),
    "audit": ("find wrong golds and ambiguous questions, with proof", _audit),
    "solve": ("draft answers with a model, and propose golds where there are none", add_solve),
    "review": ("list the findings, show one, or decide on it", _review),
    "publish": ("write the dataset with the decisions applied", _publish),
    "serve": ("run the HTTP service", _serve),
    "worker": ("score the runs of a service that has PostgreSQL and Redis", _worker),
    "backup": ("copy the store to one file, even while it is in use", _backup),
    "restore": ("fill the store from a backup", _restore),
    "prune": ("remove from the store what nothing needs, and give the space back", _prune),
}
