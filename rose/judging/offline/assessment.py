"""All the evidence on a prediction and one gold, before any weight is put on it."""

from typing import TypeAlias

from rose.analysis.examination import Examination
from rose.judging.offline import rules, signals
from rose.judging.offline.pair import Pair
from rose.judging.offline.relations import relate
from rose.judging.offline.rules import RuleVerdict

VERSION = 2  # in the judge's fingerprint: a change to any rule, relation or signal needs a new one

# A rule's decision, or the signals that are present with their words.
Assessment: TypeAlias = RuleVerdict | dict[str, str]


def assess(examination: Examination) -> list[Assessment]:
    """One for each gold that ran."""
    return [_assess(Pair.of(examination.case, examination.prediction, gold)) for gold in examination.golds]


def _assess(pair: Pair) -> Assessment:
    if ruling := rules.identical(pair) or rules.both_empty(pair) or rules.mended_gold(pair):
        return ruling
    relation = relate(pair)
    if relation is None:
        return signals.differing(pair)
    if relation.breach:
        return RuleVerdict(relation.name, 0, relation.text)
    return rules.coincidence(pair) or signals.agreeing(pair, relation)
