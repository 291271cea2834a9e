"""Glossaries in Markdown and plain text, and what is refused as one."""

import pickle
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from rose.digests import digest
from rose.errors import InputError
from rose.formats.glossary import glossary_from_text, read_glossary
from rose.glossary import Glossary


def entries(text):
    return {each.text: set(each.terms) for each in glossary_from_text(text).definitions}


@pytest.mark.parametrize(
    "form",
    [
        "- {}: {}\n",
        "* **{}** - {}\n",
        "1. **{}:** {}\n",
        "\u2022\t{} \u2013 {}\n",
        "{} = {}\n",
        "{}\t{}\n",
        "    {}: {}\n",
        "{} means {}.\n",
        "> {}: {}\n\n",
        "{}\n{}.\n\n",
        "{}\n: {}\n\n",
        "{}:\n{}\n\n",
        "**{}**\n\n{}\n\n",
        "- {}\n  - {}\n",
        "## {}\n\n{}\n\n",
        "{}\n-----\n{}\n\n",
        "### {}: {}\n",
        "## {}\n- Definition: {}\n- Owner: Ann\n",
        "## {}\n### Definition\n{}\n### Owner\nAnn\n",
        "Term: {}\nDefinition: {}\n\n",
    ],
)
def test_each_way_to_write_an_entry(form):
    meanings = {"Net takings": "the money that was kept", "Yield": "plants for each bed", "Frost": "a night below zero"}
    found = entries("# Our words\n\n" + "".join(form.format(*pair) for pair in meanings.items()))
    assert list(found.values()) == [{term} for term in meanings]
    assert all(term in text and meaning in text for text, (term, meaning) in zip(found, meanings.items(), strict=True))


def test_a_table_has_an_entry_in_each_row():
    table = r"""
| Area | Term | Meaning | Synonyms |
|---|---|---|---|
| Shop | Yield | a \| b | crop, harvest |
| | Frost | cold | |"""
    assert entries(table) == {
        "Yield: Area: Shop; Meaning: a | b; Synonyms: crop, harvest": {"Yield", "crop", "harvest"},
        "Frost: Meaning: cold": {"Frost"},
    }


def test_conditions_and_sql_stay_with_their_definition():
    text = """## Regular
Someone who:

- came twice
- paid

```sql
SELECT * -- all
FROM visit WHERE note <> '--' AND a*b*c > 1
```
## Frost
Cold.
"""
    sql = "SELECT * /* all */ FROM visit WHERE note <> '--' AND a*b*c > 1"
    assert list(entries(text)) == [f"Regular > Someone who: came twice; paid; {sql}", "Frost: Cold."]


def test_a_wrapped_line_is_not_a_new_entry():
    text = """Takings: the sum of all the orders that reached the customer and for
which the column named status = 'paid'.
yield = SUM(plants)
  WHERE bed = 1
Never count the staff."""
    assert list(entries(text).values()) == [{"Takings"}, {"yield"}, set()]


def test_a_heading_tells_two_meanings_of_a_term_apart():
    assert list(entries("# Words\n## Shop\n- Yield: a\n## Bank\n- Yield: b")) == ["Shop > Yield: a", "Bank > Yield: b"]


def test_a_title_is_the_term_of_a_lone_definition():
    assert entries("# Takings\nMoney kept.") == {"Takings: Money kept.": {"Takings"}}


@pytest.mark.parametrize(("head", "indent"), [("Our words:\n", ""), ("- Shop\n", "  "), ("## Shop\n", "")])
def test_a_long_list_is_split_wherever_it_stands(head, indent):
    found = entries(head + "".join(f"{indent}- Term{n}: the meaning of it\n" for n in range(100)))
    assert max(map(len, found)) < 50
    assert {f"Term{n}" for n in range(100)} <= set().union(*found.values())


def test_a_long_paragraph_is_split_at_its_definitions():
    found = entries(" ".join(f"Term{n} means something. It has a second sentence." for n in range(100)))
    assert all(any(f"Term{n}" in terms and len(text) < 60 for text, terms in found.items()) for n in range(100))


def test_comments_front_matter_and_addresses_are_left_out():
    text = "---\ntitle: Words\n---\n<!-- - Old: gone -->\n- [Yield](https://example.com/y): <plants> a bed"
    assert entries(text) == {"Yield: <plants> a bed": {"Yield"}}


LINES = [
    "- {}",
    "  - {}",
    "{}",
    "{}:",
    "{}: x",
    "**{}**",
    "> {}",
    "```\n{}\n```",
    "",
    "## {}\ny",
    "Owner: {}",
    "Term: {}",
]


@given(st.lists(st.sampled_from([*LINES, "|a|b|\n|-|-|\n|c|{}|", "-", "---"]), min_size=1))
def test_no_word_is_lost(lines):

    text = "Start here.\n\n" + "\n\n".join(line.format(f"w{n}w") for n, line in enumerate(lines))
    assert set(re.findall(r"w\d+w", text)) <= set(re.findall(r"w\d+w", " ".join(entries(text))))


def test_a_glossary_is_the_same_however_and_wherever_it_was_saved(tmp_path):
    text = "# Words\n\n- Café: a\n- Yield: b\n"
    (tmp_path / "WORDS.TXT").write_bytes(text.replace("\n", "  \r\n").encode("utf-8-sig"))
    glossary, stored = read_glossary(tmp_path / "WORDS.TXT"), TypeAdapter(Glossary)
    assert glossary.digest == glossary_from_text(text).digest != glossary_from_text(text + "- Frost: c").digest
    assert digest(glossary) == digest(glossary_from_text(text))
    assert stored.validate_json(stored.dump_json(glossary)) == pickle.loads(pickle.dumps(glossary)) == glossary


def test_a_folder_gives_only_its_glossaries(tmp_path):
    for name in ("shop.v2.glossary.md", "._shop.glossary.md", "README.md", "shop.sql"):
        (tmp_path / name).write_text("- Yield: a")
    assert read_glossary(tmp_path).db_ids == {"shop.v2"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("words.md", b" \n", "the file is empty"),
        ("words.md", b"# Words\n<!-- to come -->", "holds no definitions"),
        ("words.md", "- Café: a".encode("cp1252"), "line 1: the file is not UTF-8"),
        ("words.md", "- Yield: a".encode("utf-16-le"), "Save it as UTF-8"),
        ("words.xlsx", b"PK", "a .xlsx file cannot be read as a glossary"),
        ("words.json", b'{"yield": "a"}', "not a dbt manifest"),
        ("words.yml", b"yield: a", "no dbt metric"),
        ("manifest.json", b'{"nodes": {', "not valid JSON"),
        ("catalog.json", b'{"metadata": {"dbt_schema_version": "x/dbt/catalog/v1.json"}, "nodes": {}}', "catalog file"),
        ("schema.yml", b"models:\n  - name: a\n    description: b: c", "line 3: not valid YAML"),
        ("schema.yml", b"models:\n  - name: a\n    columns:\n      b: c", "a: `columns` is not a list"),
        ("schema.yml", b"models:\n  - name: a\n    description: {b: c}", "`description` is not text"),
        ("schema.yml", b"models:\n  - name: a\n    description: '{{ doc(\"b\") }}'", "docs block 'b' was not found"),
        ("schema.yml", b"models:\n  - name: a", "no description of a model"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=re.escape(message)) as refusal:
        read_glossary(tmp_path / name)
    assert refusal.value.source.endswith(name)
    assert refusal.value.mend


def test_a_wrong_path_is_refused(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_glossary(tmp_path / "words.csv")
    with pytest.raises(InputError, match="is not a dbt project"):
        read_glossary(tmp_path)
