import pytest

from rose import InputError
from rose.formats.spider2 import read_table


@pytest.mark.parametrize(
    ("text", "cause"),
    [("name;total\nfern;3\n", "semicolons"), ("name\ttotal\nfern\t3\n", "tabs"), ("Sales,\nname,total\n", "title")],
)
def test_a_spreadsheets_layout_is_named_not_misread(tmp_path, text, cause):
    (tmp_path / "result.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path / "result.csv")


def test_a_semicolon_in_an_expressions_name_is_no_separator(tmp_path):
    (tmp_path / "result.csv").write_text("\"group_concat(name, ';')\"\nfern;moss\n")
    assert read_table(tmp_path / "result.csv").rows == [("fern;moss",)]
