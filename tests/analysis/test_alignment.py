import pytest

from rose import Table
from rose.analysis.alignment import ELSE, ChangedCell, Shown, align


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


def test_names_that_contradict_their_contents():
    gold = shown([(32, 5)], "web app")
    assert align(shown([(5, 32)], "app web"), gold).same
    for names in ("web app", "web_revenue app_revenue"):
        found = align(shown([(5, 32)], names), gold)
        assert (found.rows_agree, found.same, found.first_difference) == (True, False, found.swapped)
