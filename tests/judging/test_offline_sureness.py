"""When the offline judge is sure, and what holds for any wording and any stack of presentation steps."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.scenes import Scene

SHOP = """
CREATE TABLE sale(id INTEGER PRIMARY KEY, ch TEXT, amount REAL, paid INT, day TEXT, region TEXT);
INSERT INTO sale VALUES
  (1,'web',1200.55,1,'2025-01-04 10:00:00','north'), (2,'web',70.2,1,'2025-02-11 09:30:00',NULL),
  (3,'web',310.4,0,'2025-02-12 12:00:00','south'), (4,'app',45.75,1,'2025-01-20 16:00:00','south'),
  (5,'app',99.1,0,'2025-03-02 08:15:00','north'), (6,'till',18.3,1,'2025-03-09 11:45:00',NULL);
CREATE TABLE item(id INTEGER PRIMARY KEY, sale_id INT REFERENCES sale(id));
INSERT INTO item VALUES (1,1), (2,1), (3,2), (4,3), (5,4), (6,5), (7,6);
CREATE TABLE baker(id INTEGER PRIMARY KEY, name TEXT);
INSERT INTO baker VALUES (1,'Ada'), (2,'Ben'), (3,'Cy');
CREATE TABLE loaf(id INTEGER PRIMARY KEY, baker_id INT REFERENCES baker(id), grams INT);
INSERT INTO loaf VALUES (11,1,800), (12,1,400), (13,2,800), (14,NULL,400);
CREATE TABLE oven(id INTEGER PRIMARY KEY, make TEXT);
INSERT INTO oven VALUES (1,'x'), (2,'y'), (3,'z');
CREATE TABLE gig(id INTEGER PRIMARY KEY, year INT);
INSERT INTO gig(year) VALUES (2019), (2020), (2021), (2021), (2021);
"""
REVENUE = "SELECT ch, sum(amount) AS revenue FROM sale GROUP BY 1"
BEST = "SELECT ch FROM sale GROUP BY ch ORDER BY {} DESC LIMIT 1"
TWO = "SELECT sum(amount) FILTER (WHERE ch = '{}') AS web, sum(amount) FILTER (WHERE ch = '{}') AS app FROM sale"
MONTHLY = "SELECT {}, sum(amount) FROM sale GROUP BY strftime('%m', day)"
FIRSTS = MONTHLY.format("date(day, 'start of month')")
SHARE = "SELECT {} FROM sale"
PAID = "SELECT id, {} FROM sale"
WORDS = "CASE paid WHEN 1 THEN '{}' ELSE '{}' END"
COUNTS = "SELECT ch, count(*) FROM sale GROUP BY ch"
CHANNELS = "SELECT ch FROM sale GROUP BY ch"
SORTED = "SELECT id FROM sale ORDER BY amount"
IDS = "SELECT id FROM sale"
ABOVE = "SELECT id FROM sale WHERE ch = 'web' AND amount > 1.2 * (SELECT avg(amount) FROM sale {})"
TAKINGS = "SELECT sum(amount) FROM sale"
SENTENCE = "SELECT 'We took $' || printf('%.2f', {}) || ' in ' || count(*) || ' sales.' FROM sale"
LARGE = "SELECT id, amount FROM sale WHERE amount > 1000"
BAKED = "SELECT name, count(*) FROM baker JOIN loaf ON baker_id = baker.id GROUP BY {}"
SOLD = "SELECT ch, count(*) FROM sale JOIN item ON sale_id = sale.id WHERE amount > 1000 GROUP BY {}"
SURE, UNSURE = True, False

# A name, then the question, the gold, the prediction, the score, and whether it is sure.
CASES = {
    "a dropped measure": ("What is revenue by channel?", REVENUE, "SELECT DISTINCT ch FROM sale", 0, UNSURE),
    "two steps at once": (
        "What is the average amount?",
        "SELECT avg(amount) FROM sale",
        "SELECT count(*), round(avg(amount), 1) FROM sale",
        1,
        SURE,
    ),
    "swapped filters": ("Compare web and app revenue", TWO.format("web", "app"), TWO.format("app", "web"), 0, SURE),
    "swapped titles on the gold's own query": (
        "Give each sale's day and region.",
        "SELECT day AS sold, region AS place FROM sale",
        "SELECT day AS place, region AS sold FROM sale",
        0,
        SURE,
    ),
    "another ranking": (
        "Which channel has the most revenue?",
        BEST.format("sum(amount)"),
        BEST.format("count(*)"),
        0,
        UNSURE,
    ),
    "another table": (
        "How many bakers are there?",
        "SELECT count(*) FROM baker",
        "SELECT count(*) FROM oven",
        0,
        UNSURE,
    ),
    "the last for the commonest": (
        "Which year had the most gigs?",
        "SELECT year FROM gig GROUP BY year ORDER BY count(*) DESC LIMIT 1",
        "SELECT max(year) FROM gig",
        0,
        UNSURE,
    ),
    "an average over other rows": (
        "Which web sales are above the average web sale?",
        ABOVE.format("WHERE ch = 'web'"),
        ABOVE.format(""),
        0,
        UNSURE,
    ),
    "a sentence": ("What did we take?", TAKINGS, SENTENCE.format("sum(amount)"), 1, UNSURE),
    "a sentence with a wrong number": ("What did we take?", TAKINGS, SENTENCE.format("max(amount)"), 0, UNSURE),
    "a name in a sentence": (
        "Which channel took most?",
        BEST.format("sum(amount)"),
        BEST.format("sum(amount)").replace("ch", "'The leader is ' || ch || ', with ' || count(*) || ' sales'", 1),
        1,
        UNSURE,
    ),
    "rows that show the working": (
        "What did we take?",
        TAKINGS,
        "SELECT 'Sales', count(*) FROM sale UNION ALL SELECT 'Takings', sum(amount) FROM sale",
        1,
        UNSURE,
    ),
    "a list that happens to hold the answer": ("What did the till take?", f"{TAKINGS} WHERE id = 6", REVENUE, 0, SURE),
    "a further row that is no total": (
        "What is revenue by channel?",
        REVENUE,
        f"{REVENUE} UNION ALL SELECT 'Target', 2500",
        0,
        UNSURE,
    ),
    "other names for bands": (
        "Count the sales under 100 and the rest.",
        "SELECT CASE WHEN amount < 100 THEN 'small' ELSE 'large' END, count(*) FROM sale GROUP BY 1",
        "SELECT amount < 100 AS under_100, count(*) FROM sale GROUP BY 1",
        1,
        UNSURE,
    ),
    "days with one decimal place": (
        "How long is each channel's wait?",
        "SELECT ch, avg(amount) FROM sale GROUP BY 1",
        "SELECT ch, round(avg(amount), 1) || ' days' FROM sale GROUP BY 1",
        1,
        SURE,
    ),
    "a filter from nowhere": ("Which sales are over 1000?", LARGE, f"{LARGE} AND region = 'north'", 0, UNSURE),
    "a filter that the question gives": (
        "Which sales in the north are over 1000?",
        LARGE,
        f"{LARGE} AND region = 'north'",
        1,
        UNSURE,
    ),
    "a dropped filter, in another language": (
        "¿Ventas del norte de más de 1000?",
        f"{LARGE} AND region = 'north'",
        LARGE,
        0,
        UNSURE,
    ),
    "a misspelt value that counts nothing": (
        "How many web sales are over 5000?",
        "SELECT count(*) FROM sale WHERE ch = 'web' AND amount > 5000",
        "SELECT count(*) FROM sale WHERE ch = 'WEB' AND amount > 5000",
        0,
        UNSURE,
    ),
    "a join that can drop no row": (
        "List the items.",
        "SELECT id FROM item",
        "SELECT item.id FROM item JOIN sale ON sale.id = sale_id",
        1,
        SURE,
    ),
    "a join that drops rows with no key": (
        "Which loaves weigh 800?",
        "SELECT id FROM loaf WHERE grams = 800",
        "SELECT loaf.id FROM loaf JOIN baker ON baker.id = baker_id WHERE grams = 800",
        1,
        UNSURE,
    ),
    "groups by a name that is unique": (
        "Loaves by baker",
        BAKED.format("baker.id, name"),
        BAKED.format("name"),
        1,
        SURE,
    ),
    "groups by a name that two share": (
        "Items of each sale over 1000, with its channel",
        SOLD.format("sale.id, ch"),
        SOLD.format("ch"),
        1,
        UNSURE,
    ),
    "one of the ties that were asked for": (
        "Which loaf is lightest? Show ties.",
        "SELECT id FROM loaf WHERE grams = (SELECT min(grams) FROM loaf)",
        "SELECT id FROM loaf ORDER BY grams LIMIT 1",
        0,
        UNSURE,
    ),
    "an inflated extra column": (
        "Which channel has the most revenue?",
        BEST.format("sum(amount)"),
        "SELECT ch, sum(amount) FROM sale JOIN item ON sale_id = sale.id GROUP BY ch ORDER BY 2 DESC LIMIT 1",
        1,
        UNSURE,
    ),
    "a month for its first day": ("Takings in each month", FIRSTS, MONTHLY.format("strftime('%Y-%m', day)"), 1, SURE),
    "a form that is asked for": (
        "Give the takings in each month, as YYYY-MM.",
        MONTHLY.format("strftime('%Y-%m', day)"),
        FIRSTS,
        0,
        UNSURE,
    ),
    "another spelling of a time": (
        "When was each sale?",
        "SELECT day FROM sale",
        "SELECT strftime('%Y-%m-%dT%H:%M:%SZ', day) FROM sale",
        1,
        SURE,
    ),
    "a percentage as text": (
        "What share of sales is paid?",
        SHARE.format("avg(paid)"),
        SHARE.format("round(avg(paid) * 100, 1) || '%'"),
        1,
        SURE,
    ),
    "words for true": ("Is each sale paid?", PAID.format("paid"), PAID.format(WORDS.format("Yes", "No")), 1, SURE),
    "the wrong words for true": (
        "Is each sale paid?",
        PAID.format("paid"),
        PAID.format(WORDS.format("No", "Yes")),
        0,
        None,
    ),
    "swapped labels": (
        "What is the state of each sale?",
        PAID.format(WORDS.format("settled", "open")),
        PAID.format(WORDS.format("open", "settled")),
        0,
        SURE,
    ),
    "labels of its own": (
        "What is the state of each sale?",
        PAID.format("paid"),
        PAID.format(WORDS.format("settled", "open")),
        1,
        UNSURE,
    ),
    "a label for NULL": (
        "Where was each sale?",
        PAID.format("region"),
        PAID.format("coalesce(region, 'Unknown')"),
        1,
        SURE,
    ),
    "a total row": (
        "What is revenue by channel?",
        REVENUE,
        f"{REVENUE} UNION ALL SELECT 'All', sum(amount) FROM sale",
        1,
        SURE,
    ),
    "wide for long": (
        "Compare web and app revenue",
        "SELECT ch, sum(amount) FROM sale WHERE ch IN ('web', 'app') GROUP BY ch",
        TWO.format("web", "app"),
        1,
        None,
    ),
    "the word country": ("Which channels of the country have a sale?", COUNTS, CHANNELS, 1, UNSURE),
    "the word sort": ("What sort of ids do the sales have?", SORTED, IDS, 1, UNSURE),
    "the word round": (
        "What does a round trip cost on average?",
        "SELECT round(avg(amount), 1) FROM sale",
        "SELECT avg(amount) FROM sale",
        1,
        UNSURE,
    ),
    "no order in Spanish": ("¿Qué ventas hay?", SORTED, IDS, 1, UNSURE),
    "no order in Chinese": ("有哪些销售记录", SORTED, IDS, 1, UNSURE),
    "a gold of NULL": (
        "What is the total?",
        "SELECT sum(amount) FROM sale WHERE id > 9",
        "SELECT 3 FROM sale",
        0,
        UNSURE,
    ),
    "a window for a group": (
        "What is revenue by channel?",
        REVENUE,
        "SELECT DISTINCT ch, sum(amount) OVER (PARTITION BY ch) FROM sale",
        1,
        SURE,
    ),
    "a rank for a limit": (
        "Which channel has the most revenue?",
        BEST.format("sum(amount)"),
        f"WITH r AS ({REVENUE}) SELECT ch FROM (SELECT *, rank() OVER (ORDER BY revenue DESC) n FROM r) WHERE n = 1",
        1,
        SURE,
    ),
    "two forms of an anti-join": (
        "Which bakers have no gig with their number?",
        "SELECT g.id FROM gig g LEFT JOIN baker b ON b.id = g.id WHERE b.id IS NULL",
        "SELECT id FROM gig WHERE id NOT IN (SELECT id FROM baker)",
        1,
        SURE,
    ),
    "a boundary that no row lies on": (
        "Which sales are of more than 100?",
        f"{IDS} WHERE amount > 100",
        f"{IDS} WHERE amount >= 100",
        0,
        UNSURE,
    ),
    "another span beside a column": (
        "Which items come within 9 of their sale?",
        "SELECT id FROM item WHERE id < sale_id + 9",
        "SELECT id FROM item WHERE id < sale_id + 30",
        1,
        UNSURE,
    ),
    "a period worked out by the engine": (
        "Which sales are from February 2025?",
        f"{IDS} WHERE strftime('%Y-%m', day) = '2025-02'",
        f"{IDS} WHERE day >= '2025-02-01' AND day < date('2025-02-01', '+1 month')",
        1,
        SURE,
    ),
    "a whole division that happens to be exact": (
        "How many ovens are there for each baker?",
        "SELECT 1.0 * (SELECT count(*) FROM oven) / count(*) FROM baker",
        "SELECT (SELECT count(*) FROM oven) / count(*) FROM baker",
        0,
        UNSURE,
    ),
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Scene(tmp_path_factory.mktemp("shop"), SHOP)


@pytest.mark.parametrize("name", CASES)
def test_the_score_and_whether_it_is_sure(shop, name):
    question, gold, predicted, score, sure = CASES[name]
    result = shop.offline(predicted, gold, question)
    assert result.score == score, result.reason
    assert sure in (None, result.sure), result.reason


def test_the_reason_names_the_first_cell_that_differs(shop):
    gold = MONTHLY.format("strftime('%Y-%m', day)")
    result = shop.offline(gold.replace("GROUP", "WHERE paid GROUP"), gold, "Takings in each month")
    assert result.reason.startswith("For 2025-02 the gold has 380.60 and the prediction 70.20.")
    assert (result.mistake, result.difference.changed_count) == ("wrong-filter", 2)


def test_another_order_of_columns_is_told(shop):
    result = shop.offline("SELECT region, ch FROM sale", "SELECT ch, region FROM sale")
    assert (result.ex, result.reason) == (0, "The answers are the same, apart from the order of the columns.")


GOLD = "SELECT ch, date(min(day)) AS since, sum(amount) AS revenue, avg(paid) AS share FROM sale GROUP BY ch"
STEPS = {
    "ch": ["ch", "upper(ch)", "CASE ch WHEN 'web' THEN 'Website' WHEN 'app' THEN 'Phone' WHEN 'till' THEN 'Shop' END"],
    "since": ["since", "strftime('%d.%m.%Y', since)", "since || 'T00:00:00Z'"],
    "revenue": ["revenue", "round(revenue, 1)", "printf('$%,.2f', revenue)", "replace(revenue, '.', ',') || ' €'"],
    "share": ["share", "round(share, 3)", "round(share * 100, 1)", "printf('%.1f%%', share * 100)"],
}
STYLES = st.tuples(
    st.fixed_dictionaries({name: st.sampled_from(forms) for name, forms in STEPS.items()}),
    st.permutations([*STEPS, "extra"]),
    st.sampled_from(["", " ORDER BY t.revenue DESC", " ORDER BY t.ch"]),
)
WORDINGS = [
    "What are the first day, the revenue and the paid share of each channel?",
    "For each sort of channel in the country: since when, how much revenue, and which share is paid?",
    "Give a round-up of the channels, with start, takings and paid part.",
    "¿Desde cuándo vende cada canal, cuánto ingresa y qué parte está pagada?",
    "各渠道的开始日期、收入和已付比例是多少",
]


def styled(style, source=GOLD, without=None):
    forms, order, sorting = style
    items = [f"{forms.get(name, 'length(ch) + 40')} AS {name}" for name in order if name != without]
    return f"SELECT {', '.join(items)} FROM ({source}) t{sorting}"


@settings(max_examples=40)
@given(STYLES, st.sampled_from(WORDINGS))
def test_any_stack_of_steps_passes_until_the_answer_is_damaged(shop, style, question):
    assert (result := shop.offline(styled(style), GOLD, question)).score == 1, result.reason
    changed_cell = GOLD.replace("sum(amount)", "sum(amount) + 2 * (ch = 'app')")
    for damaged in (
        styled(style, changed_cell),
        styled(style, f"{GOLD} HAVING ch != 'app'"),
        styled(style, without="revenue"),
    ):
        assert (result := shop.offline(damaged, GOLD, question)).score == 0, result.reason


@settings(max_examples=60)
@given(st.sampled_from(sorted(CASES)), st.sampled_from([*WORDINGS, "List them sorted, distinct and rounded.", "?"]))
def test_no_wording_changes_a_sure_verdict(shop, name, wording):
    question, gold, predicted, *_ = CASES[name]
    results = [shop.offline(predicted, gold, each) for each in (question, wording)]
    assert results[0].score == results[1].score or not any(result.sure for result in results)


def test_another_word_for_one_made_up_label_is_no_sure_failure(garden):
    banded = "SELECT CASE WHEN height < {} THEN 'low' ELSE '{}' END, count(*) FROM plant GROUP BY 1".format
    reworded, moved = (garden.offline(banded(*each), banded(10, "10 or more")) for each in ((10, "tall"), (50, "tall")))
    assert reworded.score or not reworded.sure
    assert (moved.score, moved.sure) == (0, True)
