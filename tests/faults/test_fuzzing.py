"""Sound files with one part damaged. A reader takes them or raises InputError, and nothing else."""

import json
import os
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rose.boards.board import recorded_board
from rose.candidates.reading import read_candidates
from rose.cases import dataset_digest
from rose.conversations.scoring import read_conversations
from rose.errors import InputError
from rose.formats.records import read_records
from rose.formats.submission import read_dataset, read_submission
from rose.formats.writing import dataset_json
from rose.rewards.from_verdicts import Scheme, reward_groups
from rose.rewards.rollout_inputs import read_groups
from rose.store.store import Store
from rose.store.tables import metadata
from rose_validation.labels import read_labelled, read_verdicts
from support.scenes import answer_batch, record

MORE = int(os.environ.get("ROSE_TEST_FUZZ", 1))  # times as many examples, for a long campaign
SQL = "SELECT name FROM plant"
GONE = object()
ODD = [GONE, None, True, -1, 2, 0.5, 10**400, float("nan"), "", "x", "²", "\0", "\ud800", [], [[]], [None], {}, [{}]]
values = st.sampled_from(ODD) | st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)

LABELLED = [record(SQL, SQL, f"Which, {number}?", number, label=number % 2) for number in range(2)]
TASK = {"instance_id": "t1", "selected_database": "garden", "query": "Which?", "amb_user_query": "Eh?"}
TASK |= {"category": "Query", "preprocess_sql": [], "sol_sql": [SQL], "follow_up": {"query": "And?", "sol_sql": [SQL]}}
CALLS = [
    {"tool": "ask_user", "args": {"question": "All?"}, "result": "Yes."},
    {"tool": "submit_sql", "args": {"sql": SQL}, "result": "Phase 1 correct!\nFollow-up question: And?"},
]
ADK = {"instance_id": "t1", "database": "garden", "tool_trajectory": CALLS, "total_reward": 0.7}
HISTORY = [{"action": "ask('All?')", "observation": "Yes."}, {"action": f'submit("{SQL}")', "reward": 0.7}]
ANSWERED = TASK | {"pred_sqls": [SQL], "status": "success"}


def places(value, place=()):
    yield place
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*place, key))


def write(folder, files):
    for name, content in files.items():
        lines = content if name.endswith(".jsonl") and isinstance(content, list) else [content]
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("\n".join(map(json.dumps, lines)))


def fuzz(folder, files, read, examples=60):
    write(folder, files)
    read()  # the sound files must be taken, or the damage would never be reached

    @settings(max_examples=examples * MORE, suppress_health_check=[HealthCheck.too_slow])
    @given(st.sampled_from(list(places(files))[1:]), values, st.sampled_from([None] * 7 + [0.1, 0.5, 0.9]))
    def damaged(place, value, cut):
        holder = changed = json.loads(json.dumps(files))
        for key in place[:-1]:
            holder = holder[key]
        if value is GONE:
            del holder[place[-1]]
        else:
            holder[place[-1]] = value
        write(folder, changed)
        if place[0] not in changed:
            (folder / place[0]).unlink(missing_ok=True)
        elif cut:
            content = (folder / place[0]).read_bytes()
            (folder / place[0]).write_bytes(content[: int(cut * len(content))])
        with suppress(InputError):
            read()

    damaged()


def test_labels_and_verdicts(tmp_path):
    def read():
        labelled = read_labelled(tmp_path / "labels.json")
        assert set(labelled.labels) <= {0, 1} and labelled.digest
        assert set(read_verdicts(tmp_path / "verdicts.jsonl", labelled.cases)[0]) <= {0, 1, None}

    verdicts = [{"question_id": number, "score": 1} for number in range(2)]
    fuzz(tmp_path, {"labels.json": LABELLED, "verdicts.jsonl": verdicts}, read)


def test_candidates(tmp_path):
    offer = {"candidates": [SQL, {"columns": ["name"], "rows": [["fern"]]}]}
    files = {"offers.json": [case | offer for case in LABELLED]}
    fuzz(tmp_path, files, lambda: read_candidates(tmp_path / "offers.json"))


def test_spider2_tasks(tmp_path):
    (tmp_path / "gold/exec_result").mkdir(parents=True)
    (tmp_path / "gold/exec_result/t1_a.csv").write_text("name,height\nreed,90\n")
    files = {
        "tasks.jsonl": [{"instance_id": "t1", "db": "garden", "question": "Which?", "external_knowledge": "a.md"}],
        "gold/x_eval.jsonl": [{"instance_id": "t1", "condition_cols": [[0]], "ignore_order": True}],
    }
    fuzz(tmp_path, files, lambda: read_dataset(tmp_path / "tasks.jsonl"))


@pytest.mark.parametrize(
    "run",
    [
        {"run/adk.json": {"mode": "c-interact", "results": [ADK]}},
        {"run/agent.jsonl": [{"original_data": TASK, "interaction_history": HISTORY}]},
        {"run/output_with_status.jsonl": [ANSWERED]},
        {
            "run/system_interaction.jsonl": [TASK | {"prediction_turn_1": "<s>All?</s>"}],
            "run/user_2_interaction.jsonl": [{"instance_id": "t1", "prediction_turn_1": "<s>Yes.</s>"}],
            "run/sql_results_output_with_status.jsonl": [ANSWERED],
        },
    ],
    ids=["adk", "agent", "single-turn", "conversation"],
)
def test_episodes(tmp_path, run):
    knowledge = [{"id": 0, "knowledge": "Which", "definition": "Any.", "children_knowledge": [0]}]
    files = run | {"tasks.jsonl": [TASK], "garden_kb.jsonl": knowledge}
    fuzz(tmp_path, files, lambda: read_conversations(tmp_path / "run", tmp_path / "tasks.jsonl", None, tmp_path))


def test_saved_reports(garden, cli):
    report = cli("score", *garden.arguments(LABELLED), "--json").json
    read_fields = "question_id", "question", "score", "reason", "predicted_sql"
    results = [{name: each[name] for name in read_fields if name in each} for each in report["results"]]
    before = {"signature": report["signature"], "summary": {"rose": 100}, "results": results}
    after = before | {"summary": {"rose": 50}, "results": [results[0] | {"score": 0}, results[1]]}
    folder = garden.folder

    def read():
        outputs = "--junit", folder / "out.xml", "--markdown", folder / "out.md"
        run = cli("compare", folder / "after.json", "--baseline", folder / "before.json", *outputs)
        if run.code == 2:
            raise InputError(run.err)

    fuzz(folder, {"before.json": before, "after.json": after}, read)


def test_batch_replies(garden):
    requests, replies = garden.folder / "requests.jsonl", garden.folder / "replies.jsonl"
    garden.score(LABELLED[:1], judge="openai/gpt-4o", batch_out=requests)
    answer_batch(requests, replies)
    files = {"replies.jsonl": [json.loads(replies.read_text())]}

    def read():
        with Store() as store, store.writing() as connection:  # a stored reply would be used in place of the file's
            for table in reversed(metadata.sorted_tables):
                connection.execute(table.delete())
        (result,) = garden.score(LABELLED[:1], judge="openai/gpt-4o", batch_in=replies).results
        assert result.score != 0  # damage never fails a prediction
        if result.score is None:
            raise InputError(result.reason)

    fuzz(garden.folder, files, read, examples=40)


def test_saved_boards(garden, cli):
    (garden.folder / "systems").mkdir()
    flags = "--dataset", garden.write(LABELLED), "--databases", garden.databases
    garden.write(LABELLED, "systems/theirs.json")
    outputs = [word for flag in ("html", "csv", "markdown") for word in (f"--{flag}", garden.folder / f"out.{flag}")]

    def read():
        run = cli("leaderboard", garden.folder / "systems", *flags, *outputs, "--baseline", garden.folder / "old.json")
        if run.code == 2:
            raise InputError(run.err)

    fuzz(garden.folder, {"old.json": cli("leaderboard", garden.folder / "systems", *flags, "--json").json}, read)


def test_recorded_verdicts_of_a_board(tmp_path):
    verdicts = [{"question_id": n, "score": 1, "ex": 0, "tags": ["GoldX"], "gold_correct": False} for n in range(2)]
    questions = read_dataset(LABELLED).cases
    fuzz(
        tmp_path,
        {"ours.json": verdicts},
        lambda: recorded_board({"ours": read_records(tmp_path / "ours.json")}, questions, "j"),
    )


def test_rollouts(tmp_path):
    said = (
        f'<think>.</think><action>propose_schema</action><schema>{{"tables": ["plant"]}}</schema><answer>{SQL}</answer>'
    )
    messages = [{"role": "user", "content": "Which?"}, {"role": "assistant", "content": said, "tool_calls": []}]
    truth = {"target": [SQL], "schema": {"tables": ["plant"], "columns": {"plant": ["name"]}}}
    files = {
        "rollouts.jsonl": [{"instance_id": "t1", "final_messages": messages}, {"instance_id": "t1", "response": said}],
        "tasks.jsonl": [
            {
                "instance_id": "t1",
                "data_source": "garden",
                "question": "Which?",
                "reward_model": {"ground_truth": truth},
            }
        ],
    }

    def read():
        groups = read_groups(tmp_path / "rollouts.jsonl", tmp_path / "tasks.jsonl", judged=True)
        assert all(0 <= reward.total <= 1.35 for each in reward_groups(groups, None, {}, Scheme()) for reward in each)

    fuzz(tmp_path, files, read, examples=150)


def test_datasets_and_predictions(tmp_path):
    context = {"dialogue": [{"role": "user", "content": "Hello."}], "documents": ["A."], "setup_sql": [SQL], "id": 4}
    files = {"dev.json": [LABELLED[0] | context, LABELLED[1]], "bird.json": {"0": f"{SQL}\t----- bird -----\tgarden"}}

    def read():
        dataset = read_dataset(tmp_path / "dev.json")
        assert dataset_json(dataset.cases, dataset.layout, dataset.others).encode()
        assert dataset_digest(read_submission(tmp_path / "bird.json", tmp_path / "dev.json").cases)

    fuzz(tmp_path, files, read, examples=150)
