"""Questions about the bundled example database, made by filling templates."""

from itertools import product

from rose.cases import Case

# A slot's values, each as the question says it and as the gold does.
_SLOTS = {
    "fuel": {name: name for name in ("diesel", "electric", "hybrid")},
    "island": {name: name for name in ("Mainland", "Skerra", "Holm")},
    "vessel": {name: name for name in ("Petrel", "Guillemot", "Shearwater", "Tern", "Fulmar")},
    "port": {name: name for name in ("Alder Quay", "Brine Point", "Cormorant Bay", "Driftwood", "Eel Harbour")},
    "day": {name: name for name in ("2025-05-01", "2025-05-02", "2025-05-03", "2025-06-01", "2025-06-02")},
    "status": {"arrived on time": "A", "arrived late": "L", "were cancelled": "C"},
    "feature": {"number of seats": "seats", "length": "length_m", "year of building": "built", "fuel": "fuel"},
    "size": {"number of seats": "seats", "length": "length_m"},
    "amount": {"fare": "fare", "number of passengers": "passengers"},
    "summary": {"highest": "max", "lowest": "min", "average": "avg"},
    "compared": {"more": ">", "fewer": "<"},
    "number": {name: name for name in ("80", "100", "200", "250")},
}
_TEMPLATES = {
    "What is the {feature} of the {vessel}?": "SELECT {feature} FROM vessel WHERE name = '{vessel}'",
    "What is the {summary} {size} of {fuel} vessels?": "SELECT {summary}({size}) FROM vessel WHERE fuel = '{fuel}'",
    "Which vessels have {compared} than {number} seats?": "SELECT name FROM vessel WHERE seats {compared} {number}",
    "Which ports are on {island}?": "SELECT name FROM port WHERE island = '{island}'",
    "On which island is the port {port}?": "SELECT island FROM port WHERE name = '{port}'",
    "How many sailings had {compared} than {number} passengers?": (
        "SELECT count(*) FROM sailing WHERE passengers {compared} {number}"
    ),
    "What is the {summary} {amount} of the sailings that {status}?": (
        "SELECT {summary}({amount}) FROM sailing WHERE status = '{status}'"
    ),
    "What is the {summary} {amount} of the sailings on {day}?": (
        "SELECT {summary}({amount}) FROM sailing WHERE day = '{day}'"
    ),
    "How many sailings did the {vessel} have?": (
        "SELECT count(*) FROM sailing JOIN vessel ON vessel.id = vessel_id WHERE name = '{vessel}'"
    ),
    "Which vessels have {port} as their home port?": (
        "SELECT vessel.name FROM vessel JOIN port ON port.id = home_port_id WHERE port.name = '{port}'"
    ),
}


def example_questions() -> list[Case]:
    cases = []
    for number, (question, gold) in enumerate(_TEMPLATES.items(), 1):
        slots = [slot for slot in _SLOTS if f"{{{slot}}}" in question]
        for filling, words in enumerate(product(*(_SLOTS[slot] for slot in slots)), 1):
            said = dict(zip(slots, words, strict=True))
            sql = gold.format_map({slot: _SLOTS[slot][word] for slot, word in said.items()})
            name = f"{number}.{filling}"
            cases.append(Case(question_id=name, db_id="ferries", question=question.format_map(said), golds=(sql,)))
    return cases
