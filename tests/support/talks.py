"""Tasks about the garden, a system that follows a script, and a scripted user."""

TALL = "SELECT name FROM plant WHERE height > 25"
ALL = "SELECT name FROM plant"
OWN = {
    "question_id": "tall",
    "db_id": "garden",
    "question": "Which plants are tall?",
    "clear_question": "Name the plants of clearmark height, over 25 cm.",
    "gold_sql": TALL,
}
FOLLOW_UP = {"question": "How many are there?", "gold_sql": "SELECT count(*) FROM plant WHERE height > 25"}
LABELLED = {
    "instance_id": "garden_1",
    "selected_database": "garden",
    "amb_user_query": "Which plants are giants?",
    "query": "Name the plants that are Giants, from the tallest down.",
    "sol_sql": ["SELECT name FROM plant WHERE height > 25 AND bed <> 'west' ORDER BY height DESC"],
    "category": "Query",
    "test_cases": ["raise SystemExit('never run')"],
    "user_query_ambiguity": {"critical_ambiguity": [{"term": "giants", "sql_snippet": "height > 25"}]},
    "knowledge_ambiguity": [{"term": "Giant", "sql_snippet": "height > 25", "deleted_knowledge": 1}],
}
KNOWLEDGE = [
    {"id": 0, "knowledge": "Shade Bed (SB)", "definition": "The north bed.", "children_knowledge": -1},
    {"id": 1, "knowledge": "Giant", "definition": "Hiddenmark: over 25 cm.", "children_knowledge": -1},
]
# Its place in the script is the number of its own actions so far, so it needs no memory.
SCRIPTED = """
import json
from pathlib import Path

TURNS = {turns!r}

def act(turn):
    with Path(__file__).with_suffix(".log").open("a") as log:
        print(json.dumps(turn), file=log)
    done = len([step for step in turn["history"] if step["text"] or turn["mode"] == "a-interact"])
    for each in TURNS:
        if done <= 0:
            if each == "crash":
                raise ValueError("no idea")
            return each
        done -= len(each) if isinstance(each, list) else 1
"""


def do(action, text=""):
    return {"action": action, "text": text}


def obliging(call):
    if call.stage == "replying":
        return {"reply": "Over 25 cm."}
    asked = call.content.rpartition("The assistant asks:")[2]
    kind = "unanswerable" if "SQL" in asked else "labelled" if "giant" in asked else "unlabelled"
    return {"reason": "Reasonmark.", "kind": kind, "numbers": [1] if kind == "labelled" else [2]}
