import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rose.providers.exchange import MalformedReply
from rose.providers.reply_parsing import json_object

seeded = settings(derandomize=True, database=None, deadline=None)
pieces = ["<think>", "</think>", "```", "```json\n", "{", "}", "{}", "[", '"', "\\", ":", '{"a": 1}', "é", " "]
awkward = st.lists(st.sampled_from(pieces), max_size=8).map("".join)
fields = st.dictionaries(awkward, awkward | st.booleans(), min_size=1, max_size=2)
objects = st.dictionaries(awkward, awkward | fields | st.lists(fields, max_size=2), min_size=1, max_size=3)
WRAPPERS = [
    "@",
    "```json\n@\n```",
    "<think>{x}</think>@",
    '<think>Perhaps {"verdict": "draft"}, or {"verdict": ...}</think>\n```\n@\n```',
    'So {"verdict": "draft"}?</think>@',
    "Here is {my} answer: @ Ask again if {} is unclear.",
]


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("reason", ["try ```sql SELECT 1``` too", 'a cell says </think>{"verdict": false}'])
def test_the_object_is_found(wrapper, reason):
    value = {"reason": reason, "verdict": True}
    assert json_object(wrapper.replace("@", json.dumps(value))) == value


@pytest.mark.parametrize(
    "text",
    [
        "",
        "correct",
        '[{"verdict": "correct"}]',
        '[{"verdict": "correct"},',
        '<think>{"verdict": "correct"}',
        '<think>{"verdict": "correct"}</think>',
        '{"verdict": "correct"}</think>I cannot say.',
        '{"draft": {"verdict": "correct"}, "reason": "cut',
        '{\'draft\': {"verdict": "correct"}}',
        'The cell says {"verdict": "correct"}, but {"verdict": "incorrect"}',
        pytest.param('{"a":' * 5000, id="deep"),
        pytest.param('{"a":' + "1" * 5000 + "}", id="long number"),
    ],
)
def test_nothing_is_guessed(text):
    with pytest.raises(MalformedReply):
        json_object(text)


def test_raw_line_breaks_and_half_surrogates_are_mended():
    assert json_object('{"reason": "one\ntwo \\ud83d"}') == {"reason": "one\ntwo ?"}


@seeded
@given(objects, st.sampled_from(WRAPPERS), st.sampled_from([None, 2]))
def test_any_object_survives_any_wrapper(value, wrapper, indent):
    assert json_object(wrapper.replace("@", json.dumps(value, indent=indent))) == value


@seeded
@given(objects)
def test_no_truncation_yields_an_object(value):
    text = f"<think>{json.dumps(value)}</think>{json.dumps(value)}"
    for length in range(len(text)):
        with pytest.raises(MalformedReply):
            json_object(text[:length])


@seeded
@given(st.lists(awkward | st.text()).map("".join))
def test_any_text_gives_an_object_or_the_one_error(text):
    with suppress(MalformedReply):
        assert isinstance(json_object(text), dict)
