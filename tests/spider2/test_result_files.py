import pytest

from rose import InputError
from rose.formats.result_tables import read_table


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


@pytest.mark.parametrize(
    ("text", "rows", "warned"),
    [  # the rows are those of pandas 3.1's read_csv
        ("a,b,c\n1,2\n3,4,5\n", [(1, 2, None), (3, 4, 5)], True),
        ("a,b\n1,x\ry\n2,z\n", [("1", "x"), ("y", None), ("2", "z")], True),
        ('a,b\r\n1,"x\ry"\r\n2,"p\r\nq"\r\n', [(1, "x\ry"), (2, "p\r\nq")], False),
        ("a,b\r1,2\r", [(1, 2)], False),
        ("a,b\n1,2,3\n4,5\n", [(2, 3), (5, None)], True),
        ('a,b\n"x"y,x"y', [("xy", 'x"y')], False),
        (' \na\nx\n\n \t\n" "\n""\n', [("x",), (" ",), (None,)], False),
    ],
)
def test_irregular_rows_are_read_as_pandas_reads_them(tmp_path, text, rows, warned):
    (tmp_path / "result.csv").write_bytes(text.encode())
    warnings = []
    assert (read_table(tmp_path / "result.csv", warnings).rows, bool(warnings)) == (rows, warned)
