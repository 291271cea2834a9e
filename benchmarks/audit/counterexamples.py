"""How many queries that agree with a gold on the real data are told from it by a small database.

    python benchmarks/audit/counterexamples.py DATA [--seed N] [--pairs N]

DATA holds databases/, minidev/, formats/spider/dev.json and formats/bird/dev.json. The seed draws the samples.
"""

import argparse
import json
import time
from collections import defaultdict
from datetime import datetime
from itertools import islice
from pathlib import Path
from random import Random

from sqlglot import exp

from rose.analysis.comparison import same_rows
from rose.analysis.side import Side
from rose.audit.counterexamples import separate
from rose.execution.sources import DatabaseFolder
from rose.limits import Limits

NOW, LIMITS = datetime(2025, 1, 1), Limits(timeout_seconds=2)
IDLE = "change a join, provably to no effect"
MOVED = {exp.GT: exp.GTE, exp.GTE: exp.GT, exp.LT: exp.LTE, exp.LTE: exp.LT}
MIRRORED = {exp.GT: exp.LT, exp.GTE: exp.LTE, exp.LT: exp.GT, exp.LTE: exp.GTE, exp.EQ: exp.EQ, exp.NEQ: exp.NEQ}
NEGATED = {exp.GT: exp.LTE, exp.GTE: exp.LT, exp.LT: exp.GTE, exp.LTE: exp.GT, exp.EQ: exp.NEQ, exp.NEQ: exp.EQ}


def between(node, low=exp.GTE, high=exp.LTE):
    ends = ((low, "low"), (high, "high"))
    return exp.paren(exp.and_(*(kind(this=node.this.copy(), expression=node.args[end].copy()) for kind, end in ends)))


def mutations(node):
    """Each mutation of one node: its kind, and what replaces the node."""
    if isinstance(node, exp.Where | exp.Having) and not isinstance(node.this, exp.And):
        yield "drop a filter", None
    if isinstance(node, exp.And) and node.find_ancestor(exp.Where, exp.Having):
        yield from (("drop a filter", kept.copy()) for kept in (node.left, node.right))
    if isinstance(node, exp.Distinct) and len(node.expressions) < 2:
        yield "drop DISTINCT", node.expressions[0].copy() if node.expressions else None
    if type(node) in MOVED:
        yield "move a boundary", MOVED[type(node)](**node.copy().args)
    if isinstance(node, exp.Between):
        yield from (("move a boundary", moved) for moved in (between(node, low=exp.GT), between(node, high=exp.LT)))
    if isinstance(node, exp.Join) and node.args.get("on"):
        kind = IDLE if padding_is_dropped(node) else "change a join"
        yield kind, exp.Join(**node.copy().args | {"kind": None, "side": None if node.side else "LEFT"})


def padding_is_dropped(join):
    """Whether WHERE or a later inner join rejects NULL in the joined table, so that LEFT and INNER mean the same."""
    select = join.parent
    later = [each.args.get("on") for each in select.args["joins"][join.index + 1 :] if not each.side]
    where = select.args.get("where")
    return any(rejects_null(each, join.alias_or_name.lower()) for each in (where and where.this, *later) if each)


def rejects_null(node, alias):
    if isinstance(node, exp.Column):
        return node.table.lower() == alias
    if isinstance(node, exp.And | exp.Or):
        return (any if isinstance(node, exp.And) else all)(
            rejects_null(part, alias) for part in (node.left, node.right)
        )
    if isinstance(node, exp.Between | exp.In | exp.Paren | exp.Cast | exp.Substring):
        return rejects_null(node.this, alias)
    strict = isinstance(node, (*MIRRORED, exp.Like, exp.Add, exp.Sub, exp.Mul, exp.Div))
    return strict and (rejects_null(node.left, alias) or rejects_null(node.right, alias))


def rewrites(node):
    """Likewise, for changes that keep the meaning on every database."""
    if type(node) in MIRRORED:
        yield "mirror", MIRRORED[type(node)](this=node.right.copy(), expression=node.left.copy())
        yield "negate", exp.paren(exp.not_(NEGATED[type(node)](**node.copy().args)))
    if isinstance(node, exp.And | exp.Or):
        yield "commute", type(node)(this=exp.paren(node.right), expression=exp.paren(node.left))
    if isinstance(node, exp.Between):
        yield "spell out BETWEEN", between(node)
    if isinstance(node, exp.Count) and isinstance(node.this, exp.Star):
        yield "count ones", exp.Count(this=exp.Literal.number(1))
    if isinstance(node, exp.Select):
        joins, order = node.args.get("joins") or [], node.args.get("order")
        if len(joins) == 1 and not joins[0].side and not joins[0].args.get("using") and not node.is_star:
            swapped = node.copy()
            first, second = swapped.args["from_"], swapped.args["joins"][0]
            tables = first.this.copy(), second.this.copy()
            first.set("this", tables[1])
            second.set("this", tables[0])
            yield "swap the tables", swapped
        if order:
            yield "break ties", node.order_by("1 DESC")
        elif not node.parent and not node.args.get("limit"):
            yield "sort", node.order_by("1 DESC")
        if not node.parent:
            yield "nest", exp.select("*").from_(node.subquery("nested"))


def changed(golds, changes, chance):
    """Every change to every gold, in random order."""
    places = [(gold, index) for gold in golds if gold.tree for index, _ in enumerate(gold.tree.walk())]
    chance.shuffle(places)
    for gold, index in places:
        for kind, new in changes(next(islice(gold.tree.walk(), index, None))):
            tree = gold.tree.copy()
            next(islice(tree.walk(), index, None)).replace(new)
            yield kind, gold, gold.beside((tree if index else new).sql("sqlite"))


def agree(gold, other):
    """By ROSE's rule, under which two empty results do not."""
    return not gold.failure and not other.failure and bool(same_rows(other.table, gold.table))


def predictions(data, side, chance):
    questions = {each["question_id"]: each for each in json.loads((data / "minidev/questions.json").read_bytes())}
    files = sorted((data / "minidev/submissions").glob("*.json"))
    records = [record for file in files for record in json.loads(file.read_bytes())]
    texts = sorted({(r["question_id"], r["predicted_sql"]) for r in records if isinstance(r["predicted_sql"], str)})
    chance.shuffle(texts)
    golds, seen = {key: side(each["db_id"], each["SQL"]) for key, each in questions.items()}, set()
    for key, sql in texts:
        gold, other = golds[key], side(questions[key]["db_id"], sql)
        if agree(gold, other) and other.canonical != gold.canonical and (key, other.canonical) not in seen:
            seen.add((key, other.canonical))
            yield questions[key]["db_id"], gold, other


def measure(title, pairs, misses):
    outcomes, seconds, rows = defaultdict(list), {True: [], False: []}, [0]
    for kind, gold, other in pairs:
        started = time.perf_counter()
        found = separate(gold, other)
        seconds[bool(found)].append(time.perf_counter() - started)
        outcomes[kind].append(bool(found))
        rows.append(found.rows if found else 0)
        if misses is not None and bool(found) == (misses or kind == IDLE):
            print(f"  {kind}\n    {gold.query.statement}\n    {other.query.statement}")
    found, total = len(seconds[True]), sum(map(len, seconds.values()))
    print(f"{title}: {found} of {total} separated ({found / max(total, 1):.1%}), with at most {max(rows)} rows")
    for kind, each in sorted(outcomes.items()):
        print(f"  {kind:38} {sum(each):4} of {len(each)}")
    if idle := outcomes.get(IDLE):
        print(f"  all but those to no effect: {(found - sum(idle)) / max(total - len(idle), 1):.1%}")
    for name, each in (("separated", seconds[True]), ("not separated", seconds[False])):
        if each:
            print(f"  {sum(each) / len(each):.3f} s a pair {name}, {max(each):.2f} s at most")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seed", type=int, default=3)
    parser.add_argument("--pairs", type=int, default=200, help="the size of each sample")
    parser.add_argument("--only", choices=("mutants", "rewrites", "predictions"))
    parser.add_argument("--misses", action="store_true", help="list mutants not separated and rewrites separated")
    arguments = parser.parse_args()
    with DatabaseFolder(arguments.data / "databases") as folder:

        def side(db_id, sql):
            return Side(sql, folder.open(db_id), LIMITS, NOW)

        names, texts = folder.names(), set()
        for source, field in (("spider", "query"), ("bird", "SQL")):
            records = json.loads((arguments.data / "formats" / source / "dev.json").read_bytes())
            texts |= {(record["db_id"], record[field]) for record in records if record["db_id"] in names}
        golds = [side(*text) for text in sorted(texts)]
        samples = {
            "mutants": ((k, g, m) for k, g, m in changed(golds, mutations, Random(arguments.seed)) if agree(g, m)),
            # A rewrite may keep another tied row on the real data, so it need only run.
            "rewrites": (
                (k, g, r) for k, g, r in changed(golds, rewrites, Random(arguments.seed)) if g.subject and r.subject
            ),
            "predictions": predictions(arguments.data, side, Random(arguments.seed)),
        }
        for title, pairs in samples.items():
            if arguments.only in (None, title):
                misses = {"mutants": False, "rewrites": True}.get(title) if arguments.misses else None
                measure(title, islice(pairs, arguments.pairs), misses)


if __name__ == "__main__":
    main()
