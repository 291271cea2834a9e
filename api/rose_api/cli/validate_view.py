"""Validations and gates, for a person at a terminal."""

from rose.phrases import figure, shorten
from rose_api.cli.terminal import print_table, say
from rose_validation.agreement import FIGURES, rounded
from rose_validation.measuring import Measurement
from rose_validation.promotion import Gate

_BASELINES = {"prover": "the Prover alone", "ex": "EX"}
_FIGURE_HEADERS = [f">{name}" for name in FIGURES.values()]


def print_measurement(measurement: Measurement, most: int) -> None:
    validation, agreement = measurement.validation, measurement.agreement
    wrong = [
        (
            each["question_id"],
            each["label"],
            each["score"],
            shorten(each["question"], 140),
            "[unsure] " * (each["sure"] is False) + shorten(each["reason"], 300),
        )
        for each in measurement.disagreements
    ]
    print_table(f"Disagreements ({len(wrong):,})", ["id", ">label", ">judge", "question", "why"], wrong, most)
    if counts := agreement.confusion:
        matrix = [
            ("labelled right", counts["true_pass"], counts["false_fail"]),
            ("labelled wrong", counts["false_pass"], counts["true_fail"]),
        ]
        print_table("", ["", ">passed", ">failed"], matrix)
    rows: list[tuple[object, ...]] = [(validation.judge, agreement.scored, *rounded(agreement.figures).values())]
    if agreement.intervals:
        rows.append(("  95% interval", "", *agreement.intervals.values()))
    if repeats := measurement.repeats:
        rows += [(f"  run {number}", *run.values()) for number, run in enumerate(repeats.runs[1:], 2)]
        rows.append(("  mean of the runs", "", *repeats.mean.values()))
    rows += [(_BASELINES[name], b.scored, *rounded(b.figures).values()) for name, b in measurement.baselines.items()]
    print_table("", ["", ">scored", *_FIGURE_HEADERS], rows)
    say()
    where = f"{validation.set_name} ({validation.set_digest[:10]})"
    say(f"{agreement.scored:,} of {agreement.cases:,} cases scored in {where}.")
    if (sure := measurement.sure) and sure.share is not None:
        right = f", and {figure(sure.accuracy)}% of those agree with the label" if sure.cases else ""
        say(f"{figure(sure.share)}% of the verdicts are sure ({sure.cases:,}){right}.")
    if repeats and repeats.flip_rate is not None:
        say(f"{figure(repeats.flip_rate)}% of verdicts flip between two runs.")
    if validation.judge == "offline":
        say("The offline judge was trained on part of ROSE-VEC, so its figures on that set flatter it.", "yellow")


def print_gate(gate: Gate) -> None:
    rows = [
        (FIGURES[name], d.candidate, d.incumbent, f"{d.candidate - d.incumbent:+.2f}", d.interval)
        for name, d in gate.differences.items()
    ]
    headers = ["", f">{gate.candidate}", f">{gate.incumbent}", ">difference", ">paired 95% interval"]
    print_table(f"The gate, on {gate.cases:,} cases of {gate.set_name} ({gate.set_digest[:10]})", headers, rows)
    say()
    if gate.passed:
        say(f"Passed: every figure of {gate.candidate} is at least that of {gate.incumbent}.", "bold green")
    else:
        say(f"Failed against {gate.incumbent}: {'; '.join(gate.failures)}.", "bold red")
    if noisy := [FIGURES[name] for name, difference in gate.differences.items() if difference.within_noise]:
        say(f"The difference in {', '.join(noisy)} is within noise: other cases could reverse it.")
