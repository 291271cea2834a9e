"""Makes a case of each submission, with what had been said and done by then."""

from collections import Counter

from rose.cases import Case, Context
from rose.conversations.episode import Clarification, Episode
from rose.conversations.knowledge import KnowledgeBase
from rose.conversations.spider import UNKNOWN_UTTERANCE


def cases_of(episode: Episode, knowledge: KnowledgeBase) -> list[Case]:
    """One case for each of the episode's attempts, in order.

    Rejected attempts and the benchmark's verdicts stay out of the dialogue, so that they cannot sway the judge.
    """
    cases: list[Case] = []
    dialogue: list[tuple[str, str]] = []
    spoken: list[str] = []  # the dialogue without its SQL, whose aliases name nothing that the user asked for
    setup = list(episode.setup_sql)
    tries: Counter[int] = Counter()
    phase, standing = 0, ""
    for event in episode.events:
        request = episode.requests[event.phase - 1]
        if event.phase != phase:
            if standing:
                dialogue.append(("assistant", standing))
                if episode.requests[phase - 1].writes:
                    setup.append(standing)
            phase, standing, opening = event.phase, "", len(dialogue)
            dialogue.append(("user", request.question))
            spoken.append(request.question)
        if isinstance(event, Clarification):
            dialogue += [("assistant", event.question), ("user", event.reply)]
            spoken += [event.question, event.reply]
            continue
        tries[phase] += 1
        # The request is the case's question, and is repeated only to show what the clarifications are about.
        earlier = dialogue if len(dialogue) > opening + 1 else dialogue[:opening]
        ids = [key for asked in episode.requests[:phase] for key in asked.knowledge]
        context = Context(
            dialogue=() if request.question == UNKNOWN_UTTERANCE else tuple(earlier),
            documents=knowledge.documents(ids, "\n".join(spoken)),
            setup_sql=tuple(setup),
        )
        cases.append(
            Case(
                question_id=f"{episode.id}.{phase}.{tries[phase]}",
                db_id=episode.db_id,
                question=request.question,
                prediction=event.sql or None,
                golds=(request.gold,) if request.gold else (),
                difficulty=request.difficulty,
                context=context,
                writes=request.writes,
            )
        )
        if event.official is not False:
            standing = event.sql
    return cases
