"""From a model's name to an official judge, at the command line."""

import json

import pytest

from rose.judging.model_judge import Prompts
from support.model_server import Answer, Fault, ModelServer
from support.scenes import answer_batch, failing, passing, record

NAMES = "SELECT name FROM plant"
LABELLED = [
    record(
        [NAMES, "SELECT 1"][n % 2], NAMES, f"{['Right', 'Wrong'][n % 2]} {n}?", n, label=n % 2 == 0, reason_1="SECRET"
    )
    for n in range(10)
]


def perfect(call):
    return failing(call) if "Wrong" in call.content else passing(call)


def lenient_once(call):
    return passing(call) if "Wrong 1?" in call.content else perfect(call)


@pytest.fixture
def labelled(garden):
    return garden.arguments(LABELLED)


@pytest.fixture
def candidate(cli, labelled):
    """Registers and validates a scripted model."""

    def add(model, script):
        name = cli("judges", "add", f"compatible/{model}", "--month", "2601").out.strip()
        with ModelServer(script) as server:
            cli("validate", *labelled, "--judge", name, "--base-url", server.url)
        return name

    return add


def verdicts(garden, name, scores):
    return garden.write([{"question_id": n, "score": score} for n, score in enumerate(scores)], f"{name}.json")


def official(cli):
    return cli("judges", "--json").json["official"]


def test_names_and_revisions(cli):
    def add(*arguments):
        return cli("judges", "add", *arguments).out.strip()

    assert add("openai/gpt-9-2027-03-14") == add("openai/gpt-9-2027-03-14") == "ROSE-gpt-9-2703"
    assert add("openai/gpt-9-2027-03-14", "--param", "reasoning_effort=high") == "ROSE-gpt-9-2703-r2"
    assert add("compatible/Org/Big:70b", "--month", "2701") == "ROSE-Big-70b-2701"
    assert add("openai/o3-2025-04-16") == "ROSE-o3-2504-r2"
    assert cli("judges", "add", "openai/x", "--month", "2713").code == 2
    assert cli("judges", "add", "compatible/x", "--base-url", "http://me:secret@localhost/v1").code == 2


def test_a_judge_keeps_its_prompts_and_no_key(garden, cli, monkeypatch, home):
    monkeypatch.setenv("ROSE_COMPATIBLE_API_KEY", "sk-secret")
    (garden.folder / "refuter.txt").write_text("Object if you can.\n")
    with ModelServer(passing) as server:
        flags = "--base-url", server.url, "--refuter-prompt", garden.folder / "refuter.txt"
        name = cli("judges", "add", "compatible/m", *flags).out.strip()
        original = Prompts.bundled().prover
        monkeypatch.setattr(Prompts, "bundled", lambda: Prompts("later", "release"))
        run = cli("score", *garden.arguments([record("SELECT 1", NAMES)]), "--judge", name)
    assert [call.instructions.rpartition("\n\n")[0] for call in server.calls] == [original, "Object if you can."]
    assert "not validated" in run.out
    assert "Object if you can." in cli("judges", "show", name).out
    assert cli("score", *garden.arguments(LABELLED), "--judge", name, "--param", "seed=1").code == 2
    assert not any(b"sk-secret" in file.read_bytes() for file in home.iterdir())


def test_a_live_validation(cli, labelled):
    with ModelServer(lenient_once) as server:
        flags = "--judge", "compatible/m", "--base-url", server.url, "--price", "1,1"
        report = cli("validate", *labelled, *flags, "--json").json
        text = cli("validate", *labelled, *flags).out
    assert [report[key] for key in ("cases", "scored", "accuracy", "kappa", "mcc", "f1")] == [
        10,
        10,
        90,
        80,
        81.65,
        90.91,
    ]
    assert report["confusion"] == {"true_fail": 4, "false_pass": 1, "false_fail": 0, "true_pass": 5}
    assert [(each["question_id"], each["reason"]) for each in report["disagreements"]] == [(1, "Fine.")]
    assert (report["baselines"]["prover"]["kappa"], report["baselines"]["ex"]["kappa"]) == (80, 100)
    assert report["usage"]["cost_usd"] > 0
    assert all(row in text for row in ("the Prover alone", "EX", "95% interval"))


def test_labels_never_reach_the_judge(garden, cli, tmp_path):
    files = []
    for flip in (False, True):
        cases = [case | {"label": case["label"] != flip, "reason_1": f"SECRET {flip}"} for case in LABELLED]
        files.append(tmp_path / f"{flip}.jsonl")
        cli("validate", *garden.arguments(cases), "--judge", "openai/m", "--batch-out", files[-1])
    assert files[0].read_text() == files[1].read_text() != ""
    assert "SECRET" not in files[0].read_text()


def test_repeats_are_asked_anew_and_flips_counted(cli, labelled):
    with ModelServer(perfect) as server:
        flags = *labelled, "--judge", "compatible/m", "--base-url", server.url, "--json"
        cli("validate", *flags)
        server.script = lenient_once
        report = cli("validate", *flags, "--repeats", 2).json
        assert cli("validate", *flags, "--repeats", 2).json["usage"]["calls"] == 0
    assert (report["usage"]["calls"], report["repeats"]["flip_rate"]) == (11, 10)
    assert (report["kappa"], report["repeats"]["mean"]["kappa"]) == (100, 90)


def test_validation_through_batch_files(garden, cli, labelled):
    requests, replies = garden.folder / "requests.jsonl", garden.folder / "replies.jsonl"
    against = verdicts(garden, "old", [1] * 10)
    flags = *labelled, "--judge", "openai/m", "--against", against, "--batch-out", requests, "--json"
    run = cli("validate", *flags)
    while run.code == 3:
        answer_batch(requests, replies, lenient_once)
        run = cli("validate", *flags, "--batch-in", replies)
    assert (run.code, run.json["kappa"], run.json["gate"]["passed"], run.json["warnings"]) == (0, 80, True, [])


def test_promotion_and_rollback(garden, cli, labelled, candidate):
    cli("validate", labelled[0], "--verdicts", verdicts(garden, "old", [1] * 10))
    fair, best = candidate("fair", lenient_once), candidate("best", perfect)
    assert cli("judges", "promote", fair).code == 2
    assert cli("judges", "promote", fair, "--against", "old").code == 0
    promoted = cli("judges", "promote", best)
    assert (promoted.code, official(cli), "within noise" in promoted.out) == (0, best, True)
    report = cli("score", *labelled, "--json").json
    assert (report["judge"], report["validated"]) == (best, True)
    refused = cli("judges", "promote", fair, "--against", "old")
    assert (refused.code, official(cli), "κ 80.00 is below 100.00" in refused.out) == (1, best, True)
    assert [(cli("judges", "rollback").code, official(cli)) for _ in range(3)] == [
        (0, fair),
        (0, "offline"),
        (2, "offline"),
    ]
    history = cli("judges", "list", "--json").json["history"]
    assert [entry["action"] for entry in history] == ["promote", "promote", "rollback", "rollback"]
    assert (history[0]["gates"][0]["cases"], len(history[0]["gates"][0]["set_digest"])) == (10, 64)


def test_one_lower_figure_fails_the_gate(garden, cli, labelled):
    ours, theirs = verdicts(garden, "new", [0, 0] + [1, 0] * 4), verdicts(garden, "old", [1, 1] + [1, 0] * 4)
    run = cli("validate", labelled[0], "--verdicts", ours, "--against", theirs, "--json")
    assert (run.code, run.json["gate"]["failures"]) == (1, ["F1 88.89 is below 90.91"])


def test_unscored_cases_do_not_help(garden, cli, labelled, candidate):
    cli("validate", labelled[0], "--verdicts", verdicts(garden, "old", [1] * 10))
    shy = candidate("shy", lambda call: Fault(400) if "Wrong 1?" in call.content else perfect(call))
    run = cli("judges", "promote", shy, "--against", "old")
    assert (run.code, "left 1 of 10 cases unscored" in run.out) == (1, True)
    assert not cli("judges", "show", shy, "--json").json["validated"]


def test_another_set_is_no_comparison(garden, cli, candidate):
    best = candidate("best", perfect)
    cli("validate", garden.write(LABELLED[:8], "fewer.json"), "--verdicts", verdicts(garden, "old", [1] * 8))
    assert "has not been validated on" in cli("judges", "promote", best, "--against", "old").err


def test_recorded_verdicts_validate_no_judge(garden, cli, labelled):
    name = cli("judges", "add", "openai/m").out.strip()
    for recorded, scores in ((name, [1, 0] * 5), ("good", [1, 0] * 5), ("old", [1] * 10)):
        cli("validate", labelled[0], "--verdicts", verdicts(garden, recorded, scores))
    assert [cli("judges", "promote", each, "--against", "old").code for each in (name, "good")] == [2, 2]


def test_forcing_needs_a_reason_and_is_recorded(cli):
    name = cli("judges", "add", "openai/m").out.strip()
    assert cli("judges", "promote", name, "--force", " ").code == 2
    assert cli("judges", "promote", name, "--force", "the old model is gone").code == 0
    assert "forced: the old model is gone" in cli("judges").out


def test_a_rerouted_model_is_warned_of(garden, cli, candidate):
    name = candidate("m", perfect)
    for model, warned in (("m", False), ("successor", True)):
        with ModelServer(lambda call, model=model: Answer(passing(call), model=model)) as server:
            flags = "--judge", name, "--base-url", server.url
            run = cli("score", *garden.arguments([record(NAMES, NAMES, model)]), *flags)
        assert ("answered with" in run.err) == warned


def test_a_score_report_serves_as_verdicts(garden, cli, labelled):
    (garden.folder / "run.json").write_text(cli("score", *labelled, "--json").out)
    assert cli("validate", labelled[0], "--verdicts", garden.folder / "run.json", "--json").json["kappa"] == 100


@pytest.mark.parametrize(
    ("label", "scores", "message"),
    [("maybe", [1], "label is 'maybe'"), (None, [1], "label is missing"), (True, [0.5], "score is 0.5")],
)
def test_bad_labels_and_verdicts_are_refused(garden, cli, label, scores, message):
    run = cli("validate", garden.write([LABELLED[0] | {"label": label}]), "--verdicts", verdicts(garden, "v", scores))
    assert (run.code, message in run.err, "record 1" in run.err) == (2, True, True)


@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "ROSE-o3-2504": [91.21, 78.24, 78.50, 93.89],
        "ROSE-gemini-2.5-pro": [87.36, 68.51, 68.67, 91.25],
        "ROSE-deepseek-r1": [83.52, 60.71, 61.47, 88.28],
        "FLEX-o3": [80.77, 58.98, 63.31, 85.23],
        "EX": [52.75, 22.08, 34.04, 53.26],
    }.items(),
)
def test_the_published_verdicts(real_data, cli, name, expected):
    recorded = real_data / "labelled/rose-vec-dev-verdicts"
    flags = "--verdicts", recorded / f"{name}.json", "--against", recorded / "ROSE-o3-2504.json", "--json"
    run = cli("validate", real_data / "labelled/rose-vec-dev.json", *flags)
    assert [json.loads(run.out)[key] for key in ("accuracy", "kappa", "mcc", "f1")] == expected
    assert run.code == (name != "ROSE-o3-2504")
    if name != "ROSE-o3-2504":
        assert cli("judges", "promote", name, "--against", "ROSE-o3-2504").code == 1
