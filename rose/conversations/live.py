"""The file of `rose interact`: JSON Lines, each an episode with its task, so that it can be scored again alone."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any

from rose.conversations import fields
from rose.conversations.episode import Attempt, Episode
from rose.formats.records import Record
from rose.store.store import from_stored

_MEND = "Give the file as rose interact wrote it."


def episode_record(episode: Episode) -> dict[str, Any]:
    return asdict(episode) | {"now": episode.now and episode.now.isoformat()}


def episodes_text(episodes: Iterable[Episode]) -> str:
    return "".join(json.dumps(episode_record(episode)) + "\n" for episode in episodes)


def live_episodes(records: Sequence[Record]) -> list[Episode]:
    episodes = list(map(_episode, records))
    for record, episode in zip(records, episodes, strict=True):
        if episode.mode != episodes[0].mode:
            raise record.refusal(f"this is of {episode.mode}, and the first of {episodes[0].mode}", "Score them apart.")
    return episodes


def _episode(record: Record) -> Episode:
    from pydantic import ValidationError  # slow to import

    try:
        episode = from_stored(Episode, dict(record.fields))
    except ValidationError as error:
        first = error.errors()[0]
        raise record.refusal(f"{'.'.join(map(str, first['loc'][:2]))}: {first['msg']}", _MEND) from None
    phases = [event.phase for event in episode.events]
    if len(episode.requests) not in (1, 2) or phases != sorted(phases) or {*phases} - {1, len(episode.requests)}:
        raise record.refusal("its events do not fit its requests", _MEND)
    # A system that never submitted has failed, which takes a case to say.
    blank = (Attempt(max(phases, default=1), "", False),) * (not episode.attempts and not episode.unfinished)
    return replace(episode, db_id=fields.database(record, "db_id"), events=episode.events + blank)
