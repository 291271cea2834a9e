import random
from dataclasses import replace
from datetime import date

import pytest
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st

from rose import Table
from rose.analysis.alignment import ELSE, ChangedCell, Shown, align
from rose.analysis.alignment.search import MOST_CELLS


def shown(rows, names=None, measures=(), **more):
    rows = [row if isinstance(row, tuple) else (row,) for row in rows]
    names = names.split() if names else [f"c{i}" for i in range(len(rows[0]) if rows else 1)]
    return Shown(Table(tuple(names), rows), measures=frozenset(measures), **more)


def kinds(alignment):
    return {step.kind for step in alignment.steps}


def keyed(cells, **more):
    """Each cell beside a key, so that it must agree with the one in its own row."""
    return shown([(f"k{chr(97 + i)}", cell) for i, cell in enumerate(cells)], **more)


@pytest.mark.parametrize(
    ("gold", "predicted", "steps"),
    [
        ([0.1 + 0.2], [0.3], ""),
        ([4.199999809265137], [4.2], ""),
        ([1234.5678], [1234.57], "rounding"),
        ([1.125, 2.675, 3.335, 4.005], [1.13, 2.67, 3.34, 4.0], "rounding"),
        ([1.25, 2.33, 3.67], [1.2512, 2.3333, 3.6667], "finer"),
        ([0.113], [11.3], "percent"),
        ([0.11327, 0.5], ["11.3%", "50.0%"], "percent number-format rounding"),
        ([11.3, 25], [0.113, 0.25], "fraction"),
        ([11.3], ["11,3 %"], "number-format"),
        ([1234.5, -70], ["$1,234.50", "($70.00)"], "number-format"),
        ([1234.5, -3], ["1.234,50 €", "-3,00 €"], "number-format"),
        ([1234567.5], ["1\u202f234\u202f567,50"], "number-format"),
        ([1234567], ["₹12,34,567"], "number-format"),
        ([1234.5], ["CHF 1'234.50"], "number-format"),
        ([123], ["١٢٣"], "number-format"),
        ([1, 2, 3], ["#1", "#2", "#3"], "number-format"),
        ([1, 2, 3], ["1st", "2nd", "3rd"], "number-format"),
        ([7, 12], ["007", "   12"], "number-format"),
        ([2.5], ["2.5 : 1"], "number-format"),
        ([5, 4807], ["5 m", "4,807 m"], "number-format"),
        ([1234, 3_449_000, 950], ["1.2k", "3.4M", "950"], "units rounding"),
        ([125_000], ["12.5万"], "units"),
        (["2025-01-01", "2025-02-01"], ["2025-01", "2025-02"], "date-format"),
        (["2025-01-01", "2025-02-01"], ["Jan 2025", "Feb 2025"], "date-format"),
        (["2025-01-01", "2025-02-01"], ["January  ", "February "], "date-grain"),
        (["2025-01", "2025-08"], ["enero de 2025", "agosto de 2025"], "date-format"),
        (["2025-01", "2025-08"], ["Jan-25", "Aug-25"], "date-format"),
        (["2025-01", "2025-12"], ["2025年1月", "2025年12月"], "date-format"),
        (["2025-01", "2025-12"], [202501, 202512], "date-format"),
        (["2025-03-04", "2025-04-03"], ["04/03/2025", "03/04/2025"], "date-format"),
        (["2025-03-04", "2025-04-03"], ["03/04/25", "04/03/25"], "date-format"),
        (["2025-03-04"], ["Tuesday, March 4th, 2025"], "date-format"),
        (["2025-03-04"], ["4. März 2025"], "date-format"),
        (["2025-03-04"], ["2025-03-04T00:00:00"], "date-format"),
        (["2025-03-04"], ["2025-03-04 10:11:12"], "date-grain"),
        (["2025-01-04 10:00:00"], ["2025-01-04T10:00:00Z"], "date-format"),
        (["2025-01-04 10:00:00"], ["2025-01-04T12:00:00+02:00"], "date-format"),
        (["2025-01-04 22:05:00", "2025-01-05"], ["Jan 4, 2025 10:05 PM", "Jan 5, 2025 12:00 AM"], "date-format"),
        (["2025-01-01", "2025-04-01"], ["Q1 2025", "Q2 2025"], "date-format"),
        (["2024-12-30", "2025-01-06"], ["2025-W01", "2025-W02"], "date-format"),
        (["2024-01-01", "2025-01-01"], [2024, 2025], "date-format"),
        ([1, 12], ["Jan", "Dec"], "date-format"),
        ([0, 1, 6], ["Sunday", "Monday", "Saturday"], "date-format"),
        ([9, 14], ["09:00", "14:00"], "date-format"),
        (["3 days, 0:00:00", "1 day, 12:00:00", "0:00:00"], [3, 1.5, 0], "date-format"),
        ([90, 45], ["1h 30m", "45m"], "date-format"),
        ([1, 0], ["Yes", "No"], "truth-words"),
        (["t", "f"], ["Sí", "No"], "truth-words"),
        (["a", None], ["a", "Unknown"], "null-label"),
        ([1.5, None], ["1.50", "sin datos"], "null-label number-format"),
        (["in_progress", "Straße"], ["In Progress", "STRASSE"], "letter-case"),
        (["a,b,c", "d"], ["c; a; b", "d"], "list-order"),
        (['["x", "y"]', '["z"]'], ["Y, X", "Z"], "list-order"),
        (["Paris", "Rome"], ["Paris (France)", "Rome (Italy)"], "joined-text"),
        (["Ames", "Boyd"], ["Dr. Ames", "Dr. Boyd"], "joined-text"),
    ],
)
def test_a_column_in_another_form_is_the_same(gold, predicted, steps):
    found = align(keyed(predicted), keyed(gold))
    assert (found.same, kinds(found), found.weak, found.first_difference) == (True, set(steps.split()), None, "")


@pytest.mark.parametrize(
    ("gold", "predicted"),
    [
        ([0.44], [0.4]),
        ([0.44], [0]),
        ([2.5], [2]),
        ([100], [100.4]),
        ([10.25, 20, 30], [10, 20, 30]),
        ([1.234, 5.678], [1.2, 5.68]),
        ([10**15], [10**15 + 1]),
        ([12345678.91], [12345678.92]),
        ([5], [500]),
        ([12.5], [1250]),
        ([5000, 7000], [5, 7]),
        ([0.25, 0.5], [25, 0.5]),
        (["11.3%"], ["0.113%"]),
        ([70], ["(70.00)"]),
        ([5], [">5"]),
        (["5 kg"], ["5 lb"]),
        (["$5"], ["€5"]),
        (["A1", "A2"], ["B1", "B2"]),
        ([1300], ["1.2k"]),
        (["1,234"], ["234,1"]),
        (["2025-01-15"], ["2025-01"]),
        (["2025-01-01"], ["Feb 2025"]),
        (["2024-01-01", "2025-01-01"], ["January", "January"]),
        (["2025-03-04", "2025-03-05"], ["04/03/2025", "03/05/2025"]),
        (["2025-03-04"], ["Monday, March 4, 2025"]),
        (["2025-01-04 10:00:00"], ["2025-01-04 11:00:00"]),
        (["2025-01-04"], ["2025-01-04", "2025-01-05"]),
        ([1, 0], ["No", "Yes"]),
        ([2, 0], ["Yes", "No"]),
        ([None, 3], [5, 3]),
        ([None, None, "a"], ["x", "y", "a"]),
        ([None], ["Paris"]),
        (["a,b"], ["a,b,b"]),
        (["York"], ["New York"]),
        (["web", "app"], ["Online", "Mobile"]),
    ],
)
def test_leniency_hides_no_wrong_value(gold, predicted):
    found = align(keyed(predicted), keyed(gold))
    assert not found.same
    assert found.first_difference


def test_a_changed_cell_is_named_by_its_key():
    gold = shown([("2025-01", 50.0), ("2025-02", 70.0)], "month takings", [1])
    found = align(shown([(75.0, "Feb 2025"), (50.0, "Jan 2025")], "total label", [0]), gold)
    assert found.changed == (ChangedCell("2025-02", "takings", 70.0, 75.0),)
    assert found.first_difference == "for 2025-02 the gold has 70.00 and the prediction 75.00"
    assert (found.columns, list(found.gold_rows)) == ((1, 0), [1, 0])


def test_labels_count_only_when_the_query_shows_them_and_they_are_one_to_one():
    gold = keyed(["w", "a", "s"])
    labels = {"w": "Online", "a": "Mobile", ELSE: "Shop"}
    assert kinds(found := align(keyed(["Online", "Mobile", "Shop"], labels={1: labels}), gold)) == {"relabelling"}
    assert found.same
    assert not align(keyed(["Online", "Other", "Other"], labels={1: {"w": "Online", ELSE: "Other"}}), gold).same
    assert not align(keyed(["a", "w", "s"], labels={1: {"w": "a", "a": "w"}}), gold).same
    assert not align(keyed(["No", "Yes"], labels={1: {1: "No", ELSE: "Yes"}}), keyed([1, 0])).same


SALES = shown([("web", 32), ("app", 5)], "ch revenue", [1])


@pytest.mark.parametrize(
    ("more", "same"),
    [
        ([("Total", 37)], True),
        ([(None, 37)], True),
        ([("Yhteensä", 37)], True),
        ([("shop", 0), ("post", None), ("Total", 37)], True),
        ([("Total", 36)], False),
        ([("Total", 30)], False),
        ([("Total", 37), ("Total", 37)], False),
        ([("shop", 1)], False),
        ([("web", 0)], False),
    ],
)
def test_more_rows_must_be_totals_or_zeros(more, same):
    assert align(shown([*SALES.table.rows, *more], measures=[1]), SALES).same == same


def titled(rows, titles):
    return Shown(Table(tuple(titles.split("|")), rows))


@pytest.mark.parametrize(
    ("gold", "titles"),
    [
        ("web|app", "web|app"),
        ("web|app", "web_revenue|app_revenue"),
        ("web|app", "Revenue (Web)|Revenue (App)"),
        ("web|app", "Website|Apps"),
        ("web_total|app_revenue", "WEB|APP"),
        ("web_revenue|app_revenue", "webSales|appSales"),
        ("delivery|pickup", "Deliveries|Pickups"),
        ("paid|not_paid", "Paid orders|Not paid orders"),
        ("max_load|max_speed", "max_load_tonnes|max_speed_knots"),
        ("male|female", "Males|Females"),
        ("min(price)|max(price)", "Minimum|Maximum"),
        ("sales_2024|sales_2025", "FY2024|FY2025"),
        ("credito|debito", "Créditos|Débitos"),
        ("网站|应用", "网站收入|应用收入"),
        ("web|app|shop", "Web $|App $|Shop $"),
        ("web|app|shop", "web_net|app_net|shop_net"),
    ],
)
def test_names_that_contradict_their_contents(gold, titles):
    row = (32, 5, 71)[: gold.count("|") + 1]
    moved = (*row[1:], row[0])
    found = align(titled([moved], titles), titled([row], gold))
    assert (found.rows_agree, found.same, found.first_difference) == (True, False, found.swapped)
    backwards = "|".join(reversed(titles.split("|")))
    found = align(titled([row[::-1]], backwards), titled([row], gold))
    assert (found.same, found.weak) == (True, None)


@pytest.mark.parametrize(
    ("gold", "titles", "weak"),
    [
        ("orders|sales", "number_of_sales|order_value", True),
        ("web|app", "app|other", True),
        ("opening_qty|left_qty", "stock_left|first_stock", True),
        ("orders|revenue", "n|order_value", False),
        ("b|a", "sum(a)|sum(b)", False),
    ],
)
def test_names_that_may_be_true_fail_nothing(gold, titles, weak):
    found = align(titled([(32, 5)], titles), titled([(32, 5)], gold))
    assert (found.same, bool(found.weak)) == (True, weak)


@pytest.mark.parametrize("rows", [[(7, 7)], [(1, 2), (2, 1)]])
def test_either_name_is_true_of_columns_that_can_change_places(rows):
    found = align(titled(rows, "Apps|Website"), titled(rows, "web|app"))
    assert (found.same, found.weak) == (True, None)


def test_subtotals_and_averages_in_a_total_row():
    rows = [("n", "a", 10, 2.5), ("n", "b", 30, 4.5), ("s", "a", 60, 1.0)]
    gold = shown(rows, measures=[2, 3])
    totals = [("n", "kaikki", 40, 4.0), ("s", "kaikki", 60, 1.0), ("kaikki", "kaikki", 100, 2.2)]
    found = align(shown(rows + totals), gold)
    assert (found.same, found.weak, list(found.gold_rows)) == (True, None, [0, 1, 2, None, None, None])
    assert not align(shown([*rows, ("n", "kaikki", 41, 4.0)]), gold).same
    assert not align(shown([*rows, ("Total", None, 100, 8.5)]), gold).same


def test_a_tie_is_not_the_total_of_one_row():
    assert align(shown([("web", 32), ("app", 32)]), shown([("web", 32)], measures=[1])).extra_rows == (("app", 32),)


def test_a_listing_has_no_rows_of_zeros():
    assert not align(shown([("Ann", 31), ("Bo", None)]), shown([("Ann", 31)])).same


def test_zero_stands_for_null_only_in_a_measure():
    assert kinds(align(keyed([3, 0, 0]), keyed([3, None, 0], measures=[1]))) == {"zero-for-null"}
    assert not align(keyed([3, 0]), keyed([3, None])).same


LONG = shown([("n", "2025-01", 1.5), ("n", "2025-02", 2), ("s", "2025-02", 4)], "region month sales", [2])


@pytest.mark.parametrize("names", ["region 2025-01 2025-02", "region jan_sales feb_sales", "area Jan2025 Feb2025"])
@pytest.mark.parametrize("gap", [0, None])
def test_wide_for_long_and_long_for_wide(names, gap):
    wide = shown([("n", 1.5, 2), ("s", gap, 4)], names, [1, 2])
    for found, kind in ((align(wide, LONG), "wide"), (align(LONG, wide), "long")):
        assert (found.same, found.weak, found.steps[0].kind, list(found.gold_rows)) == (True, None, kind, [])
    wrong = shown([("n", 1.5, 2), ("s", gap, 5)], names, [1, 2])
    assert align(wrong, LONG).first_difference == "for s, 2025-02 the gold has 4 and the prediction 5"
    assert not align(LONG, wrong).same


def test_the_names_of_wide_columns_must_fit_their_numbers():
    assert align(shown([(5, 32, 37)], "app_revenue web_revenue total"), SALES).same
    assert not align(shown([(32, 5)], "app_revenue web_revenue"), SALES).same
    assert not align(SALES, shown([(32, 5)], "app web")).same
    assert not align(shown([(32, 5)], "Apps Website"), SALES).same
    assert not align(shown([(5, 32)], "web other"), SALES).same
    assert not align(shown([32], "web"), SALES).same
    assert not align(shown([32, 5]), shown([(32, 5)], "web app")).same


@pytest.mark.parametrize("names", ["region jan feb mar", "region sales_2025_01 sales_2025_02 sales_2025_03"])
def test_a_wide_column_for_a_group_that_the_long_result_lacks(names):
    zeros = shown([("n", 1.5, 2, 0), ("s", 0, 4, 0)], names, [1, 2, 3])
    for found in (align(zeros, LONG), align(LONG, zeros)):
        assert (found.same, found.weak) == (True, None)
    filled = shown([("n", 1.5, 2, 0), ("s", 0, 4, 9)], names, [1, 2, 3])
    assert "may be a group that the gold does not have" in align(filled, LONG).weak
    assert align(LONG, filled).missing_columns == (3,)


def test_each_measure_of_a_wide_result_is_known_by_its_name():
    gold = shown([(2024, 10, 1.5), (2025, 20, 2.5)], "year orders sales", [1, 2])
    names = "year_2024_orders year_2024_sales year_2025_sales year_2025_orders"
    found = align(shown([(10, 1.5, 2.5, 20)], names), gold)
    assert (found.same, found.weak) == (True, None)
    assert not align(shown([(10, 1.5, 20, 2.5)], names), gold).same
    assert not align(shown([(1.5, 10, 20, 2.5)], names), gold).same
    found = align(shown([(10, 20)], "year_2024 year_2025"), shown([(2024, 10), (2025, 20)], "year n", [1]))
    assert (found.same, found.weak) == (True, None)


def test_a_wide_column_may_spell_out_an_initial():
    gold = shown([("M", 32), ("F", 5)], "sex n", [1])
    assert align(shown([(5, 32)], "female male"), gold).same
    assert not align(shown([(32, 5)], "female male"), gold).same


def test_a_long_result_may_leave_out_gaps_but_not_a_row_or_a_measure():
    found = align(LONG, shown([("n", 1.5, 2), ("s", 0, 4), ("w", 0, 0)], "region jan feb", [1, 2]))
    assert (found.same, found.only_zero_rows_missing) == (False, True)
    assert not align(LONG, shown([("n", 1.5, 2, 0), ("s", 0, 4, 0)], "region jan feb refunds", [1, 2, 3])).same


def test_a_list_in_one_cell_for_rows():
    assert kinds(align(shown(["b, a, c"]), shown(["a", "b", "c"]))) == {"joined-text"}
    assert kinds(align(shown([3, 1]), shown(["[1, 3]"]))) >= {"split-text"}
    assert not align(shown(["b, a, d"]), shown(["a", "b", "c"])).same


@pytest.mark.parametrize(
    ("parts", "whole"),
    [
        ([("Mary Ann", "Lee"), ("Bo", "Ek")], ["Lee, Mary Ann", "Ek, Bo"]),
        ([("Ann", "Lee"), ("Bo", "Ek")], ["Dr. Ann Lee", "Dr. Bo Ek"]),
        ([("Ann", None, "Lee"), ("Bo", "J", "Ek")], ["Ann Lee", "Bo J. Ek"]),
        ([("王", "小明"), ("李", "华")], ["王小明", "李华"]),
        ([(2024, 12), (2025, 1)], ["Dec 2024", "Jan 2025"]),
        ([(2024, 4), (2025, 1)], ["2024-Q4", "2025-Q1"]),
        ([(2024, "December"), (2025, "January")], ["2024-12-01", "2025-01-01"]),
    ],
)
def test_joined_and_split_text(parts, whole):
    for found in (align(shown(whole), shown(parts)), align(shown(parts), shown(whole))):
        assert (found.same, found.weak) == (True, None)
    crossed = [(parts[0][0], *parts[1][1:]), (parts[1][0], *parts[0][1:])]
    assert not align(shown(whole), shown(crossed)).same


@pytest.mark.parametrize(
    ("gold", "predicted"),
    [
        (shown([0.5]), shown([50])),
        (shown([0.44]), shown([0.4], rounded={0: 1})),
        (shown([1234.3]), shown([1234])),
        (shown([1]), shown([(1, 250)])),
        (shown([None], measures=[0]), shown([0])),
        (shown([]), shown([])),
        (shown(["Paris"]), shown(["Paris, Rome"])),
        (keyed(["a", None]), keyed(["a", "Oslo"])),
        (keyed([4, None]), keyed([4, ""])),
        (shown([12.5], factors={0: 0.01}), shown([1250])),
        (shown([250], "revenue"), shown([(310, 250)], "revenue cost")),
        (shown([("a", 1), ("b", 2)], measures=[1]), shown([("a", 1), ("b", 2), ("c", 3)])),
        (SALES, shown([(32, 5)], "verkko sovellus")),
        (keyed(["2025-01-01", "2025-02-01"]), keyed(["tammikuu 2025", "helmikuu 2025"])),
        (keyed([1, 0, 1]), keyed(["kyllä", "ei", "kyllä"])),
    ],
)
def test_a_match_that_may_be_luck_is_weak(gold, predicted):
    found = align(predicted, gold)
    assert found.same
    assert found.weak


def test_what_the_query_shows_makes_a_match_firm():
    for gold, predicted, steps in (
        (shown([0.5]), shown([50], factors={0: 100}), {"percent"}),
        (shown([9.25]), shown([(4, 9.3)], rounded={1: 1}), {"rounding", "extra-columns"}),
        (shown([123_456]), shown([123.5], factors={0: 0.001}, rounded={0: 1}), {"units", "rounding"}),
        (shown([0.447], rounded={0: 3}), shown([44.68], factors={0: 100}), {"percent", "finer"}),
        (keyed([0.45, 0.45], rounded={1: 2}), keyed(["45%", "45%"]), {"percent", "number-format"}),
        (keyed([7.45, 7.45], rounded={1: 2}), keyed([7.4, 7.5], rounded={1: 1}), {"rounding"}),
    ):
        found = align(predicted, gold)
        assert (found.same, found.weak, kinds(found)) == (True, None, steps)
    assert not align(shown([120], factors={0: 1.2}), shown([100])).same
    assert not align(shown([0], rounded={0: 0}), shown([0.44])).same
    assert not align(shown([12.4], rounded={0: 2}), shown([12.44])).same


def test_partial_mappings():
    found = align(shown(["app", "web"]), SALES)
    assert (found.rows_agree, found.missing_columns) == (True, (1,))
    assert found.first_difference == "the prediction lacks the gold's column revenue"
    found = align(shown(["a"] * 750), shown(["a"]))
    assert (found.only_repeats, found.extra_count, len(found.extra_rows)) == (True, 749, 5)
    found = align(SALES, shown([*SALES.table.rows, ("shop", 0)], measures=[1]))
    assert (found.same, found.only_zero_rows_missing, found.missing_rows) == (False, True, (("shop", 0),))
    found = align(shown([("web", 5), ("app", 32)]), SALES)
    assert (found.changed_count, found.first_difference) == (2, "for web the gold has 32 and the prediction 5")
    assert align(shown([7]), shown([8])).first_difference == "the gold has 8 and the prediction 7"


def test_large_results_are_compared_as_they_stand():
    rows = [(n, f"r{n}", n / 7) for n in range(MOST_CELLS // 3 + 1)]
    gold = shown(rows)
    found = align(shown([(share * 3 / 3 + share * 1e-15, "x", name, n) for n, name, share in reversed(rows)]), gold)
    assert (found.same, found.skipped, found.columns, found.gold_rows[0]) == (True, None, (3, 2, 0), len(rows) - 1)
    found = align(shown([*rows[:-1], (*rows[-1][:2], 0.5)]), gold)
    assert found.changed_count == 1
    assert found.skipped
    found = align(shown(rows[:10]), gold)
    assert (found.missing_count, found.skipped) == (len(rows) - 10, None)


@pytest.mark.parametrize("width", [45, 60])
def test_a_search_that_is_cut_short_says_so(width):
    chance = random.Random(0)
    columns = [chance.sample(range(20), 20) for _ in range(width)]
    gold, predicted = (shown(list(zip(*each, strict=True))) for each in (columns, columns[::-1]))
    assert align(predicted, gold).same
    found = align(shown([tuple(f"${cell}" for cell in row) for row in predicted.table.rows]), gold)
    assert found.same or found.skipped


def test_two_thousand_alike_columns():
    chance = random.Random(0)
    columns = [chance.sample(range(20), 20) for _ in range(2000)]
    gold, predicted = (shown(list(zip(*each, strict=True))) for each in (columns, columns[::-1]))
    assert align(predicted, gold).columns == tuple(reversed(range(2000)))


# Properties. A style rewrites a column of (region, month, active, count, amount, share), and says what its query shows.

STYLES = [
    [(str, {}), (str.upper, {}), (lambda r: f"{r} (EU)", {}), (lambda r: f"Zone {r[::-1]}", {"labels": True})],
    [(str, {})] + [(lambda d, f=f: date.fromisoformat(d).strftime(f), {}) for f in ("%Y-%m", "%b %Y", "%d.%m.%Y")],
    [(int, {}), (["No", "Yes"].__getitem__, {}), (["dormant", "live"].__getitem__, {"labels": True})],
    [(int, {}), ("{:,}".format, {}), ("{:08d}".format, {}), (lambda n: n / 1000, {"factors": 0.001})],
    [
        (float, {}),
        (lambda n: round(n, 1), {"rounded": 1}),
        (lambda n: f"${n:,.2f}" if n >= 0 else f"(${-n:,.2f})", {}),
        (lambda n: f"{n:,.2f} €".translate(str.maketrans(",.", ".,")), {}),
    ],
    [(float, {}), ("{:.1%}".format, {}), (lambda n: round(100 * n, 2), {"factors": 100, "rounded": 2})],
]
QUICK = settings(phases=[Phase.generate])  # shrinking a failure takes minutes, and the tables are small already
NAMES = ["region", "month", "active", "orders", "amount", "share"]
REGIONS = ["north", "south east", "west", "île"]


@st.composite
def golds(draw):
    months = st.sampled_from([f"{year}-{month:02}-01" for year in (2024, 2025) for month in (1, 2, 11)])
    keys = draw(st.lists(st.tuples(st.sampled_from(REGIONS), months), min_size=3, max_size=8, unique=True))
    amounts = (st.integers(20_000, 9_000_000) | st.integers(-90_000, -20_000)).map(lambda n: n / 1000)
    shares = st.none() | st.integers(500, 9999).map(lambda n: n / 10_000)
    return [(*key, *draw(st.tuples(st.integers(0, 1), st.integers(20, 99_999), amounts, shares))) for key in keys]


def present(rows, data, *, without=None):
    styles = [data.draw(st.sampled_from(each)) for each in STYLES]
    null = data.draw(st.sampled_from([None, "n/a", "—"]))
    out = [
        [null if cell is None else style(cell) for cell, (style, _) in zip(row, styles, strict=True)] for row in rows
    ]
    if data.draw(st.booleans()):
        out.append(["Total", None, None, *(styles[i][0](sum(row[i] for row in rows)) for i in (3, 4)), None])
    if data.draw(st.booleans()):
        out.append([styles[0][0]("nowhere"), *out[0][1:3], styles[3][0](0), styles[4][0](0), null])
    order = data.draw(st.permutations([i for i in range(6 + data.draw(st.integers(0, 1))) if i != without]))
    table = [tuple([*row, "note"][i] for i in order) for row in data.draw(st.permutations(out))]
    facts = {
        fact: {at: styles[i][1][fact] for at, i in enumerate(order) if i < 6 and fact in styles[i][1]}
        for fact in ("labels", "factors", "rounded")
    }
    for at in facts["labels"]:
        facts["labels"][at] = {v: styles[order[at]][0](v) for v in (REGIONS if order[at] == 0 else (0, 1))}
    return shown(table, measures=[at for at, i in enumerate(order) if i in (3, 4, 5)], **facts)


def as_gold(rows):
    return shown(rows, " ".join(NAMES), [3, 4, 5])


@settings(QUICK, max_examples=300)
@given(golds(), st.data())
def test_any_stack_of_steps_is_the_same(rows, data):
    found = align(present(rows, data), as_gold(rows))
    assert found.same, found.first_difference
    assert sorted(row for row in found.gold_rows if row is not None) == list(range(len(rows)))


@settings(QUICK, max_examples=300)
@given(golds(), st.data(), st.sampled_from(["cell", "row", "measure"]))
def test_no_stack_of_steps_hides_a_fault(rows, data, fault):
    wrong, without = [list(row) for row in rows], None
    row = data.draw(st.sampled_from(wrong))
    if fault == "cell":
        column = data.draw(st.integers(0, 5))
        other = next(region for region in REGIONS if region != row[0])
        row[column] = [other, "2023-02-01", 1 - row[2], row[3] + 1, row[4] + 0.25, (row[5] or 0.3) - 0.01][column]
    elif fault == "row":
        wrong.remove(row)
    else:
        without = data.draw(st.sampled_from([3, 4]))
    found = align(present(wrong, data, without=without), as_gold(rows))
    assert not found.same
    assert found.first_difference


@settings(QUICK, max_examples=100)
@given(golds(), st.data())
def test_a_pivot_composes_with_the_steps_of_its_columns(rows, data):
    amounts = {row[:2]: row[4] for row in rows}
    regions, months = (sorted({key[i] for key in amounts}) for i in (0, 1))
    assume(len(months) > 1)
    (name, _), (header, _), (style, facts) = (data.draw(st.sampled_from(STYLES[i][: 2 + 2 * i])) for i in (0, 1, 4))
    gap = data.draw(st.sampled_from([None, style(0)]))
    table = [(name(r), *(style(amounts[r, m]) if (r, m) in amounts else gap for m in months)) for r in regions]
    rounded = dict.fromkeys(range(1, len(months) + 1), 1) if facts else {}
    wide = Shown(Table(("region", *map(header, months)), table), rounded=rounded)
    long = shown([(*key, amount) for key, amount in amounts.items()], "region month amount", [2])
    assert align(wide, long).same
    assert align(long, wide).same
    shorter = replace(long, table=Table(long.table.columns, long.table.rows[1:]))
    assert not align(shorter, wide).same
    assert not align(wide, shown([(*key, amount + 1) for key, amount in amounts.items()], measures=[2])).same


ODD = [
    None,
    0,
    1,
    -1,
    2025,
    10**400,
    0.5,
    1e308,
    5e-324,
    float("inf"),
    float("nan"),
    b"\xff",
    "",
    " ",
    "a, b",
    "[",
    "[1]",
]
ODD += [
    "²",
    "1e99",
    "99:99",
    "0000-00-00",
    "9999-12-31 23:59-01:00",
    "Q9",
    "Total",
    "5%",
    "1k",
    "May",
    "\ud800",
    "3 days",
]


@st.composite
def odd_results(draw):
    width = draw(st.integers(1, 3))
    cell, column = st.sampled_from(ODD) | st.text("0123 -:.,/TQW%(", max_size=10), st.integers(0, width - 1)
    names = draw(st.lists(st.sampled_from(["", "a", "b", "may", "2025"]), min_size=width, max_size=width))
    return Shown(
        Table(tuple(names), draw(st.lists(st.tuples(*[cell] * width), max_size=4))),
        draw(st.dictionaries(column, st.dictionaries(cell | st.just(ELSE), cell, max_size=3))),
        draw(st.dictionaries(column, st.sampled_from([0, -1, 100, 0.001, 1e308, float("inf")]))),
        draw(st.frozensets(column)),
        draw(st.dictionaries(column, st.sampled_from([-400, -1, 0, 2, 400]))),
    )


@settings(QUICK, max_examples=400)
@given(odd_results(), odd_results())
def test_any_two_results_have_an_alignment(one, other):
    found = align(one, other)
    assert len(found.columns) == len(other.table.columns)
    assert found.same != bool(found.first_difference)
    assert align(one, one).same
