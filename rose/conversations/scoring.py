"""Scores a run's episodes, and sets ROSE's rewards beside the official ones."""

import asyncio
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from rose.analysis.side import REJECTED
from rose.cases import Case
from rose.conversations.cases import KnowledgeBase, cases_of, knowledge_bases
from rose.conversations.episode import Attempt, Episode, EpisodeScore, EpisodeTotals, outcome, totals
from rose.conversations.reading import read_episodes
from rose.conversations.spider import UNKNOWN_UTTERANCE
from rose.errors import InputError
from rose.phrases import listed
from rose.runs.report import Report
from rose.runs.result import Result, unscored
from rose.runs.run import Run


@dataclass(frozen=True, slots=True)
class Conversations:
    episodes: list[Episode]
    cases: list[Case]  # one for each attempt, in order
    warnings: list[str]


@dataclass(frozen=True, slots=True)
class ScoredEpisode:
    episode: Episode
    results: list[Result]
    official: EpisodeScore
    rose: EpisodeScore


@dataclass(frozen=True, slots=True)
class EpisodeReport:
    turns: Report
    episodes: list[ScoredEpisode]
    official: EpisodeTotals
    rose: EpisodeTotals

    def to_dict(self) -> dict[str, Any]:
        """What ``rose episodes --json`` prints."""
        episodes = [
            {
                "id": each.episode.id,
                "db_id": each.episode.db_id,
                "recorded_reward": each.episode.recorded_reward,
                "official": asdict(each.official),
                "rose": asdict(each.rose),
                "attempts": [
                    {"question_id": r.question_id, "phase": a.phase, "official": a.official, "score": r.score}
                    for a, r in zip(each.episode.attempts, each.results, strict=True)
                ],
            }
            for each in self.episodes
        ]
        figures = {"mode": self.episodes[0].episode.mode, "official": asdict(self.official), "rose": asdict(self.rose)}
        return self.turns.to_dict() | figures | {"episodes": episodes}


def read_conversations(
    run: Path, dataset: Path | None = None, gold: Path | None = None, knowledge: Path | None = None
) -> Conversations:
    warnings: list[str] = []
    episodes = read_episodes(run, dataset, gold, warnings)
    bases = _knowledge(knowledge, episodes, warnings)
    for episode in episodes:
        recorded, reward = episode.recorded_reward, _official(episode).reward
        if recorded is not None and reward is not None and abs(recorded - reward) > 1e-6:
            warnings.append(f"{episode.id}: the run records a reward of {recorded:g}; its verdicts earn {reward:g}.")
    if unfinished := [episode.id for episode in episodes if episode.unfinished]:
        warnings.append(f"These conversations did not reach their end, and have no reward: {listed(unfinished)}.")
    cases = [case for episode in episodes for case in cases_of(episode, bases.get(episode.db_id) or KnowledgeBase())]
    return Conversations(episodes, cases, warnings)


async def score_conversations(run: Run, conversations: Conversations) -> EpisodeReport:
    run.warnings += _judge_warnings(conversations.cases, bool(run.model))
    report = await run.score_and_report(conversations.cases)
    attempts = [attempt for episode in conversations.episodes for attempt in episode.attempts]
    fair = list(map(_unless_it_ran_there, conversations.cases, attempts, report.results))
    if fair != report.results:
        report = await asyncio.to_thread(run.report, conversations.cases, fair)
    return episode_report(report, conversations.episodes)


def episode_report(report: Report, episodes: Sequence[Episode]) -> EpisodeReport:
    """The report has a result for each of the episodes' attempts, in order."""
    remaining, scored = iter(report.results), []
    for episode in episodes:
        results = list(islice(remaining, len(episode.attempts)))
        verdicts = [None if result.score is None else bool(result.score) for result in results]
        scored.append(ScoredEpisode(episode, results, _official(episode), outcome(episode, verdicts)))
    return EpisodeReport(report, scored, totals([e.official for e in scored]), totals([e.rose for e in scored]))


def _unless_it_ran_there(case: Case, attempt: Attempt, result: Result) -> Result:
    """SQL that the benchmark accepted has run there. If the database rejects it here, the two databases differ."""
    if not (attempt.official and result.score == 0 and result.reason.startswith(f"The prediction {REJECTED}")):
        return result
    reason = f"{result.reason} It ran in the benchmark, so check the database, and pass the tasks with --dataset."
    return unscored(case, "database-missing", reason)


def _official(episode: Episode) -> EpisodeScore:
    return outcome(episode, [attempt.official for attempt in episode.attempts])


def _judge_warnings(cases: Sequence[Case], has_model: bool) -> list[str]:
    if any(case.question == UNKNOWN_UTTERANCE for case in cases):
        if has_model:
            mend = "Pass them with --dataset, or use --judge offline."
            raise InputError("a model judge needs the utterances, which line files lack", mend=mend)
        return ["With no utterances, each turn is judged against its gold alone. Pass them with --dataset."]
    if not has_model and (lacking := sum(not case.golds for case in cases)):
        return [f"Submissions with no gold ({lacking:,}) need a model judge, or their golds in --gold."]
    return []


def _knowledge(folder: Path | None, episodes: list[Episode], warnings: list[str]) -> dict[str, KnowledgeBase]:
    if folder:
        return knowledge_bases(folder, (episode.db_id for episode in episodes), warnings)
    # A live conversation's file says whether its task had any use for one.
    needs = (not each.ending or any(request.knowledge for request in each.requests) for each in episodes)
    if episodes[0].mode != "multi-turn" and any(needs):
        warnings.append("The judge sees no knowledge base. Pass its folder with --knowledge.")
    return {}
