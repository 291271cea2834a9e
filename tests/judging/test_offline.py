"""Invented cases, as a user's own data would give them. None of them is a labelled case."""

import pytest

from support.scenes import Scene, record

BIKES = """
CREATE TABLE maker(id INTEGER PRIMARY KEY, name TEXT, town TEXT);
INSERT INTO maker VALUES (1,'Arrow','Leeds'), (2,'Bolt','York'), (3,'Comet','Leeds'), (4,'Dash','Hull');
CREATE TABLE bike(
  id INTEGER PRIMARY KEY, name TEXT, colour TEXT, gears INT, price REAL, made TEXT, maker_id INT REFERENCES maker(id));
INSERT INTO bike VALUES
  (11,'swift','red',21,410.5,'2021-04-01',1), (12,'heron','blue',7,250,'2019-06-11',1),
  (13,'wren','red',3,199.9,'2021-09-30',2), (14,'kite','green',21,870,'2022-01-15',3),
  (15,'lark','blue',18,520,'2020-02-02',3), (16,'crow','black',1,120,'2018-12-24',1);
CREATE TABLE rider(id INTEGER PRIMARY KEY, first_name TEXT, last_name TEXT, age INT);
INSERT INTO rider VALUES (1,'Ada','Moss',31), (2,'Ben','Reed',45), (3,'Cy','Fern',28);
"""
NAMES = "SELECT name FROM bike"
RED = f"{NAMES} WHERE colour = 'red'"
JOINED = "FROM bike b JOIN maker m ON m.id = b.maker_id"
DEAREST = f"{NAMES} ORDER BY price DESC"
MOST_GEARS = f"{NAMES} ORDER BY gears DESC"
SHARE = "SELECT avg(colour = 'red'){} FROM bike"

# A name, then the question, the gold, the prediction, and words of the reason.
RIGHT = {
    "a subquery for a join": (
        "Which bikes come from Leeds?",
        f"SELECT b.name {JOINED} WHERE m.town = 'Leeds'",
        f"{NAMES} WHERE maker_id IN (SELECT id FROM maker WHERE town = 'Leeds')",
        "are the same",
    ),
    "a common table": (
        "Which bikes are red?",
        RED,
        "WITH r AS (SELECT * FROM bike WHERE lower(colour) LIKE 'red') SELECT name FROM r",
        "are the same",
    ),
    "a range for a year": (
        "Which bikes were made in 2021?",
        f"{NAMES} WHERE strftime('%Y', made) = '2021'",
        f"{NAMES} WHERE made >= '2021-01-01' AND made < '2022-01-01'",
        "are the same",
    ),
    "the next whole number": (
        "Which bikes have at least 18 gears?",
        f"{NAMES} WHERE gears >= 18",
        f"{NAMES} WHERE gears > 17",
        "are the same",
    ),
    "a key for the name": (
        "Which bikes does Arrow make?",
        f"SELECT b.name {JOINED} WHERE m.name = 'Arrow'",
        f"{NAMES} WHERE maker_id = 1",
        "are the same",
    ),
    "a sum for a count": (
        "How many bikes are red?",
        "SELECT count(*) FROM bike WHERE colour = 'red'",
        "SELECT sum(colour = 'red') FROM bike",
        "are the same",
    ),
    "a limit for a maximum": (
        "What is the highest price?",
        "SELECT max(price) FROM bike",
        "SELECT price FROM bike ORDER BY price DESC LIMIT 1",
        "are the same",
    ),
    "a true zero": (
        "How many bikes cost over 1000?",
        "SELECT count(*) FROM bike WHERE price > 1000",
        "SELECT count(id) FROM bike WHERE 1000 < price",
        "are the same",
    ),
    "a rightly empty answer": (
        "Which bikes cost over 1000?",
        f"{NAMES} WHERE price > 1000 AND colour = 'red'",
        "SELECT b.name AS bike FROM bike b WHERE b.colour = 'red' AND b.price > 1000",
        "empty",
    ),
    "an order that nobody asked for": ("List the bikes.", DEAREST, NAMES, "are the same"),
    "tied rows in another order": (
        "List the bikes sorted by gears, descending.",
        f"{MOST_GEARS}",
        f"{MOST_GEARS}, name",
        "are the same",
    ),
    "an extra column": ("Which bikes are red?", RED, RED.replace("name", "name, price"), "1 more column"),
    "a column that nobody asked for": (
        "Which bike has the highest price?",
        "SELECT name, price FROM bike ORDER BY price DESC LIMIT 1",
        f"{DEAREST} LIMIT 1",
        "lacks the gold's price",
    ),
    "repeats in a listing": (
        "Which colours are there?",
        "SELECT DISTINCT colour FROM bike",
        "SELECT colour FROM bike",
        "how often rows repeat",
    ),
    "one of two tied rows": (
        "Which bike has the most gears?",
        f"{NAMES} WHERE gears = (SELECT max(gears) FROM bike)",
        f"{MOST_GEARS} LIMIT 1",
        "tied rows",
    ),
    "the other tied row": (
        "Which bike has the most gears?",
        f"{MOST_GEARS} LIMIT 1",
        f"{MOST_GEARS}, name LIMIT 1",
        "tied rows",
    ),
    "rounding": (
        "What is the average price?",
        "SELECT avg(price) FROM bike",
        "SELECT round(avg(price), 2) FROM bike",
        "rounding",
    ),
    "a name in one column": (
        "What are the riders' full names?",
        "SELECT first_name, last_name FROM rider",
        "SELECT first_name || ' ' || last_name FROM rider",
        "joining of text",
    ),
    "zero counts": (
        "How many bikes has each maker?",
        f"SELECT m.name, count(*) {JOINED} GROUP BY m.id",
        "SELECT m.name, count(b.id) FROM maker m LEFT JOIN bike b ON m.id = b.maker_id GROUP BY m.id",
        "1 more row with 0",
    ),
    "a name in one column for an id": (
        "Which riders are over 30?",
        "SELECT id FROM rider WHERE age > 30",
        "SELECT first_name || ' ' || last_name FROM rider WHERE age > 30",
        "name the same things",
    ),
    "a number as text": (
        "What is the average price, to two decimal places?",
        "SELECT round(avg(price), 2) FROM bike",
        "SELECT printf('%.2f', avg(price)) FROM bike",
        "number format",
    ),
    "a gold without its brackets": (
        "Which red or blue bikes cost over 300?",
        f"{RED} OR colour = 'blue' AND price > 300",
        f"{NAMES} WHERE colour IN ('red', 'blue') AND price > 300",
        "lacks its brackets",
    ),
    "a gold that counts a maker for each bike": (
        "How many makers have a bike over 200?",
        f"SELECT count(m.id) {JOINED} WHERE b.price > 200",
        f"SELECT count(DISTINCT m.id) {JOINED} WHERE b.price > 200",
        "repeats rows of maker",
    ),
    "a name for an id": ("Which bikes are red?", RED.replace("name", "id"), RED, "name the same things"),
}
WRONG = {
    "a dropped filter": ("Which red bikes cost over 300?", f"{RED} AND price > 300", RED, "price > 300"),
    "a dropped filter on an empty gold": ("Which red bikes cost over 900?", f"{RED} AND price > 900", RED, "900"),
    "OR for AND on an empty gold": (
        "Which red bikes cost over 900?",
        f"{RED} AND price > 900",
        f"{RED} OR price > 900",
        "which the gold lacks",
    ),
    "a wrong literal": ("Which bikes are red?", RED, RED.replace("red", "blue"), "colour = 'red'"),
    "a literal in the wrong case": ("Which bikes are Red?", RED, RED.replace("red", "Red"), "nowhere"),
    "a filter that the gold knows better": (
        "Which bikes are cheap?",
        f"{NAMES} WHERE price < 200",
        NAMES,
        "price < 200",
    ),
    "a wrong aggregate": (
        "What is the average price?",
        "SELECT avg(price) FROM bike",
        "SELECT sum(price) FROM bike",
        "the sum of bike.price",
    ),
    "a wrong boundary": (
        "Which bikes have more than 18 gears?",
        f"{NAMES} WHERE gears > 18",
        f"{NAMES} WHERE gears >= 18",
        "gears >= 18",
    ),
    "a top-k superset": ("Which are the 2 dearest bikes?", f"{DEAREST} LIMIT 2", f"{DEAREST} LIMIT 4", "places 1 to 4"),
    "a missing limit": (
        "Which bike is the dearest?",
        f"{DEAREST} LIMIT 1",
        DEAREST,
        "only the gold keeps just place 1",
    ),
    "the wrong end": ("Which is dearest?", f"{DEAREST} LIMIT 1", f"{NAMES} ORDER BY price LIMIT 1", "lowest first"),
    "a wrong column": ("What colour is each bike?", "SELECT colour FROM bike", NAMES, "lacks 6 rows"),
    "a column that is named": (
        "List names and prices of bikes.",
        "SELECT name, price FROM bike",
        NAMES,
        "lacks the gold's price",
    ),
    "a column in other words": (
        "Which bike is the dearest, and what does it cost?",
        "SELECT name, price FROM bike ORDER BY price DESC LIMIT 1",
        f"{DEAREST} LIMIT 1",
        "lacks the gold's price",
    ),
    "a count that is asked for": (
        "How many bikes are there of each colour?",
        "SELECT colour, count(*) FROM bike GROUP BY colour",
        "SELECT DISTINCT colour FROM bike",
        "lacks the gold's count",
    ),
    "the measure without the thing": (
        "Which bike has the highest price?",
        "SELECT name, price FROM bike ORDER BY price DESC LIMIT 1",
        "SELECT max(price) FROM bike",
        "lacks the gold's name",
    ),
    "an id for a name that is asked for": (
        "Name the red bikes.",
        RED,
        RED.replace("name", "id"),
        "the prediction bike.id",
    ),
    "repeats against the question": (
        "What are the distinct colours?",
        "SELECT DISTINCT colour FROM bike",
        "SELECT colour FROM bike",
        "6 rows and the gold 4",
    ),
    "repeats in a count": (
        "How many colours are there?",
        "SELECT count(DISTINCT colour) FROM bike",
        "SELECT count(colour) FROM bike",
        "distinct",
    ),
    "no order": ("List the bikes by price, dearest first.", DEAREST, NAMES, "order"),
    "the reverse order": ("List the bikes by price.", DEAREST, f"{NAMES} ORDER BY price", "the other way round"),
    "no rounding": (
        "What is the average price, to one decimal place?",
        "SELECT round(avg(price), 1) FROM bike",
        "SELECT avg(price) FROM bike",
        "more digits",
    ),
    "a fraction": ("What percentage of bikes are red?", SHARE.format(" * 100"), SHARE.format(""), "fraction"),
    "a lucky filter": ("Which bikes are green?", RED.replace("red", "green"), f"{NAMES} WHERE price > 600", "luck"),
    "a lucky literal": (
        "How many bikes are red?",
        "SELECT count(*) FROM bike WHERE colour = 'red'",
        "SELECT count(*) FROM bike WHERE colour = 'blue'",
        "luck",
    ),
    "a lucky zero": (
        "How many bikes cost over 1000?",
        "SELECT count(*) FROM bike WHERE price > 1000",
        "SELECT count(*) FROM bike WHERE gears > 1000",
        "by luck",
    ),
    "a join that is meant to repeat": (
        "How many bikes does the maker Arrow have?",
        f"SELECT count(m.id) {JOINED} WHERE m.name = 'Arrow'",
        f"SELECT count(DISTINCT m.id) {JOINED} WHERE m.name = 'Arrow'",
        "gold has 3 and the prediction 1",
    ),
    "brackets that the gold does not mean": (
        "Which bikes are red with 3 gears, or blue with 18?",
        f"{RED} AND gears = 3 OR colour = 'blue' AND gears = 18",
        f"{NAMES} WHERE colour IN ('red', 'blue') AND gears = 3",
        "lacks the row",
    ),
    "the third of three columns": (
        "Give each bike's name, colour and cost.",
        "SELECT name, colour, price FROM bike",
        "SELECT name, colour FROM bike",
        "lacks the gold's price",
    ),
    "a name without the count": (
        "How many bikes has each maker?",
        f"SELECT m.id, count(*) {JOINED} GROUP BY m.id",
        f"SELECT m.name {JOINED} GROUP BY m.id",
        "lacks 3 rows",
    ),
    "the reverse order in another language": (
        "Räder, teuerstes zuerst",
        DEAREST,
        f"{NAMES} ORDER BY price",
        "the other way round",
    ),
    "a stated answer": ("How many bikes are there?", "SELECT count(*) FROM bike", "SELECT 6", "reads no table"),
    "empty for another reason": (
        "Which bikes cost over 1000?",
        f"{NAMES} WHERE price > 1000",
        f"{NAMES} WHERE gears > 1000",
        "gears > 1000",
    ),
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Scene(tmp_path_factory.mktemp("shop"), BIKES)


@pytest.mark.parametrize("name", [*RIGHT, *WRONG])
def test_an_invented_case(shop, name):
    question, gold, predicted, words = (RIGHT | WRONG)[name]
    result = shop.offline(predicted, gold, question)
    assert result.score == (name in RIGHT), result.reason
    assert words in result.reason
    assert (result.mistake is None) == (name in RIGHT)


def test_the_gold_itself_passes_even_if_empty(shop):
    gold = f"{NAMES} WHERE price > 1000"
    assert shop.offline(gold.lower(), gold).reason.startswith("The prediction is the gold query.")


def test_the_best_of_several_golds_counts(shop):
    case = record(RED.replace("name", "name, price"), [NAMES, RED], "Which bikes are red?")
    (result,) = shop.score([case]).results
    assert (result.score, result.ex) == (1, 0)
