import pytest

from rose.analysis.question import Wording


@pytest.mark.parametrize(
    ("cue", "question"),
    [
        ("count", "Which islands of the country have a port?"),
        ("count", "What is the phone number of each port?"),
        ("one-number", "Give the account numbers of the owners."),
        ("sum", "Who sails in summer?"),
        ("min", "Which crossings take 40 minutes?"),
        ("distinct", "Who passed with distinction?"),
        ("percent", "Who is in the top percentile?"),
        ("avg", "What does code 7 mean?"),
        ("order", "What sort of fuel does each vessel burn?"),
        ("order", "What must a vessel carry in order to sail?"),
        ("order", "List the orders of each customer."),
        ("order", "Which items are in an order of March?"),
        ("order", "Who ordered soup?"),
        ("order", "What is the rank of each officer?"),
        ("order", "Which port is closest to Oban?"),
        ("order", "List the names starting with A."),
        ("order", "Who are the descendants of Ada?"),
        ("decimals", "What does a round trip to Oban cost?"),
        ("decimals", "Who won round 3, and where is the nearest port?"),
        ("fraction", "How many times did each vessel sail?"),
    ],
)
def test_an_innocent_word_is_no_cue(cue, question):
    assert cue not in Wording(question, "").cues


@pytest.mark.parametrize(
    ("cue", "question"),
    [
        ("count", "Count the ports."),
        ("count", "What is the paid number of berths?"),
        ("min", "What is the minimum fare?"),
        ("percent", "What % of ports are open, and which are over 50%?"),
        ("order", "Sort the vessels."),
        ("order", "List the vessels, and order them."),
        ("order", "List the vessels in order of age."),
        ("order", "List the vessels ordered by age."),
        ("order", "List the vessels from oldest to newest."),
        ("order", "List the vessels, most expensive first."),
        ("order", "List the vessels alphabetically."),
        ("decimals", "Give the mean fare. Round it."),
        ("decimals", "Give the mean fare to the nearest dollar."),
        ("fraction", "How many times as long is the north route?"),
        ("lacking", "Who doesn't have a cat?"),
    ],
)
def test_a_request_is_a_cue(cue, question):
    assert cue in Wording(question, "").cues


@pytest.mark.parametrize(
    ("question", "counted", "other"),
    [
        ("How many vessels built after 1990 left ports?", "vessel", "port"),
        ("Give the number of sales orders.", "order", "sale"),
        ("Give the number of Northern Isles night ferries.", "ferry", "isle"),
    ],
)
def test_only_the_head_of_a_phrase_is_counted(question, counted, other):
    assert (Wording(question, "").measures(counted), Wording(question, "").measures(other)) == (True, False)
