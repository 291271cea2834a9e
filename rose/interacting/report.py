"""What a set of live conversations came to."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from rose.conversations.episode import Clarification
from rose.conversations.live import episode_record
from rose.conversations.scoring import EpisodeReport
from rose.interacting.user import KINDS, TRIES


@dataclass(frozen=True, slots=True)
class InteractionReport:
    scored: EpisodeReport
    user: str | None  # None if no question could be asked

    @property
    def unfinished(self) -> Counter[str]:
        """By status."""
        return Counter(status for each in self.scored.episodes if (status := each.episode.unfinished))

    @property
    def is_partial(self) -> bool:
        """Those that ended before our own trouble did are the short ones, and no fair sample."""
        return any(each.episode.is_interrupted for each in self.scored.episodes)

    @property
    def questions(self) -> dict[str, int]:
        events = (event for each in self.scored.episodes for event in each.episode.events)
        asked = [event for event in events if isinstance(event, Clarification)]
        return {
            "asked": len(asked),
            **{kind: sum(each.kind == kind for each in asked) for kind in KINDS},
            "stopped": sum(each.stopped for each in asked),
            "withheld": sum(each.stopped == TRIES for each in asked),
        }

    def to_dict(self) -> dict[str, Any]:
        """What ``rose interact --json`` prints."""
        turns, totals, episodes = self.scored.turns.to_dict(), self.scored.rose, self.scored.episodes
        summary = {
            "tasks": len(episodes),
            "unfinished": self.unfinished.total(),
            "reward": None if self.is_partial else totals.reward,
            "phases": None if self.is_partial else list(map(asdict, totals.phases)),
            "questions": self.questions,
        }
        names = "judge", "validated", "signature", "now", "usage", "warnings", "exported", "estimate", "results"
        about = {"mode": episodes[0].episode.mode, "user": self.user, "summary": summary}
        return (
            {name: turns[name] for name in names} | about | {"episodes": [episode_record(e.episode) for e in episodes]}
        )
