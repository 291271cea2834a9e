"""Detects which benchmark's format a file or folder is in, and reads its episodes."""

from pathlib import Path

from rose.conversations import fields
from rose.conversations.bird_interact import (
    TRANSCRIPT,
    Tasks,
    adk_episode,
    agent_episode,
    conversation_episodes,
    single_turn_episode,
)
from rose.conversations.episode import Episode, Mode
from rose.conversations.live import live_episodes
from rose.conversations.spider import spider_episodes
from rose.errors import InputError
from rose.formats.records import (
    Content,
    KeyedValues,
    Record,
    TextLines,
    content_of,
    read_content,
    read_objects,
    records_of,
)
from rose.phrases import listed, shown

_ADK_MODES: tuple[Mode, ...] = ("c-interact", "a-interact", "single-turn")


def read_episodes(run: Path, dataset: Path | None, gold: Path | None, warnings: list[str]) -> list[Episode]:
    """The episodes in a file or folder, which are all of one mode."""
    if run.is_dir():
        run = _main_file(run)
    content = read_content(run)
    if isinstance(content, TextLines):
        return spider_episodes(content, dataset, gold)
    tasks = Tasks(dataset, gold)
    if run.name == TRANSCRIPT:
        episodes = conversation_episodes(run.parent, tasks)
    else:
        episodes = _episodes(content, tasks, warnings)
    for path, names in tasks.unknown(episodes):
        if len(names) == len(episodes):
            raise InputError("holds none of the run's tasks", source=path, mend="Give the tasks that were run.")
        warnings.append(f"{path}: no task for {len(names):,} of {len(episodes):,} episodes: {listed(names)}")
    return episodes


def _main_file(folder: Path) -> Path:
    for name in (TRANSCRIPT, "output_with_status.jsonl"):
        if (folder / name).exists():
            return folder / name
    files = sorted([*folder.glob("*.json"), *folder.glob("*.jsonl")])
    if len(files) != 1:
        problem = f"the folder holds no {TRANSCRIPT}, and {len(files):,} other JSON files"
        raise InputError(problem, source=folder, mend="Name the run's file.")
    return files[0]


def _episodes(content: Content, tasks: Tasks, warnings: list[str]) -> list[Episode]:
    if isinstance(content, KeyedValues) and (
        holder := next((k for k in ("results", "samples") if k in content.values), "")
    ):
        mode = next((mode for mode in _ADK_MODES if mode == content.values.get("mode")), None)
        if mode is None:
            problem = f"mode is {shown(content.values.get('mode'))}"
            raise InputError(problem, source=content.source, mend=f"Use one of {', '.join(_ADK_MODES)}.")
        records = records_of(content_of(content.values[holder], content.source))
        return [adk_episode(record, mode, tasks, warnings) for record in fields.by_instance(records).values()]
    records = read_objects(content)
    if "events" in records[0].fields:
        return _distinct(list(zip(records, live_episodes(records), strict=True)))
    if "interaction_history" in records[0].fields:
        return _distinct([(record, agent_episode(record, tasks)) for record in records])
    if any("pred_sqls" in record.fields for record in records):
        return _distinct([(record, single_turn_episode(record, tasks)) for record in records])
    raise records[0].refusal(
        f"this is not an episode (the fields are {listed(records[0].fields)})",
        "Give the output of rose interact, BIRD-Interact or LiveSQLBench, or use rose score.",
    )


def _distinct(read: list[tuple[Record, Episode]]) -> list[Episode]:
    episodes: dict[str, Episode] = {}
    for record, episode in read:
        if episodes.setdefault(episode.id, episode) != episode:
            raise record.refusal(f"{shown(episode.id)} occurs twice, with different contents", "Keep one of them.")
    return list(episodes.values())
