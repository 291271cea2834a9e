"""``rose judges``."""

import json
from argparse import Namespace
from dataclasses import asdict, replace
from typing import Any

from rose.formats.text import read_text
from rose.judging.model_judge import Prompts
from rose.judging.registry import Registry
from rose.providers import find_provider
from rose.providers.models import parse_model
from rose.store.store import Store
from rose_api.cli.exits import Exit
from rose_api.cli.terminal import print_json, print_table, say, warn
from rose_validation.validations import describe_history, describe_judge, describe_judges

_FIGURES = ("accuracy", "kappa", "mcc", "f1")
_VALIDATION_HEADERS = ["validated on", ">scored", ">accuracy", ">κ", ">MCC", ">F1"]


def run(arguments: Namespace) -> Exit:
    actions = {"add": _add, "list": _list, "show": _show, "promote": _promote, "rollback": _roll_back}
    with Store() as store:
        return actions[arguments.action or "list"](store, arguments) or Exit.DONE


def _add(store: Store, arguments: Namespace) -> None:
    files = {"prover": arguments.prover_prompt, "refuter": arguments.refuter_prompt}
    prompts = replace(Prompts.bundled(), **{stage: read_text(file).strip() for stage, file in files.items() if file})
    prompts = prompts.with_rules(arguments.house_rules or ())
    model = parse_model(arguments.model, dict(arguments.param))
    judge = Registry(store).add(
        model, prompts, month=arguments.month, base_url=arguments.base_url, price=arguments.price
    )
    if find_provider(model.provider).needs_base_url and not judge.base_url:
        warn([f"{judge.name} has no endpoint. Give --base-url here, or wherever it is used."])
    if arguments.json:
        print_json(describe_judge(store, judge.name))
    else:
        say(judge.name)
        say(f"Next: rose validate LABELLED --databases DIR --judge {judge.name}", "dim", stderr=True)


def _list(store: Store, arguments: Namespace) -> None:
    judges, history = describe_judges(store), describe_history(store)
    if arguments.json:
        print_json({"official": Registry(store).official(), "judges": judges, "history": history})
        return
    rows = [
        (judge["name"], "official" if judge["official"] else "", _kind(judge), *_row(*judge["validations"][:1]))
        for judge in judges
    ]
    print_table("", ["judge", "", "model", *_VALIDATION_HEADERS], rows)
    rows = [(h["created"][:16].replace("T", " "), h["action"], h["judge"], h["previous"], _grounds(h)) for h in history]
    print_table("History", ["when (UTC)", "action", "judge", "replaced", "grounds"], rows)


def _show(store: Store, arguments: Namespace) -> None:
    judge = describe_judge(store, arguments.name or Registry(store).official())
    if arguments.json:
        print_json(judge)
        return
    say(f"{judge['name']}: {_kind(judge)}" + (", official" if judge["official"] else ""), "bold")
    for key in ("parameters", "base_url", "price", "cascade", "fingerprint"):
        if judge.get(key):
            say(f"{key}: {judge[key] if isinstance(judge[key], str) else json.dumps(judge[key])}")
    for stage, text in judge.get("prompts", {}).items():
        say()
        say("House rules" if stage == "house_rules" else f"The prompt of the {stage} stage", "bold")
        for line in text.split("\n"):
            say(line)
    print_table("", _VALIDATION_HEADERS, [_row(validation) for validation in judge["validations"]] or [_row()])


def _promote(store: Store, arguments: Namespace) -> Exit:
    from rose_api.cli.validate_view import print_gate  # only these need scikit-learn
    from rose_validation.promotion import promote

    decision = promote(store, arguments.name, against=arguments.against, force=arguments.force)
    if arguments.json:
        print_json(asdict(decision))
    else:
        for gate in decision.gates:
            print_gate(gate)
        if decision.promoted:
            say(f"{decision.judge} is now the official judge" + (", by force." if decision.forced else "."), "bold")
    return Exit.DONE if decision.promoted else Exit.GATE_FAILED


def _roll_back(store: Store, arguments: Namespace) -> None:
    promotion = Registry(store).roll_back({"reason": arguments.reason})
    if arguments.json:
        print_json({"official": promotion.judge, "previous": promotion.previous})
    else:
        say(f"{promotion.judge} is the official judge again, in place of {promotion.previous}.")


def _kind(judge: dict[str, Any]) -> str:
    return str(judge.get("model") or {"offline": "no model", "recorded": "recorded verdicts"}[judge["kind"]])


def _row(validation: dict[str, Any] | None = None) -> tuple[object, ...]:
    if validation is None:
        return ("not validated", *[None] * 5)
    scored = f"{validation['scored']}/{validation['set']['cases']}"
    return (validation["set"]["name"], scored, *(validation[name] for name in _FIGURES))


def _grounds(entry: dict[str, Any]) -> str:
    if entry.get("forced"):
        return f"forced: {entry['forced']}"
    gates = (
        f"passed against {g['incumbent']} on {g['cases']} cases ({g['set_digest'][:10]})"
        for g in entry.get("gates", ())
    )
    return "; ".join(gates) or entry.get("reason") or ""
