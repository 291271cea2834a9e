import pytest

from rose.formats.column_descriptions import read_descriptions

COLUMNS = {"Plant": ["plant_id", "Height", "bed name"]}
HEADER = "original_column_name,column_name,column_description,data_format,value_description\n"


def test_mixed_encodings_and_stray_names(tmp_path):
    content = b"\xef\xbb\xbforiginal_column_name,column_description\nheight,size \x96 in cm\nghost,gone\n"
    (tmp_path / "plant.csv").write_bytes(content)
    (tmp_path / "plants.csv").write_bytes(content)
    notes, (column, file) = read_descriptions(tmp_path, COLUMNS)
    assert notes == {("Plant", "Height"): "size \ufffd in cm"}
    assert "'ghost'" in column
    assert "plants.csv" in file


@pytest.mark.parametrize(
    ("row", "notes"),
    [
        ("plant_id,plant id,the id of the plant,integer,", []),
        ("height ,stature,Stature in cm,integer,stature in cm.", ["Stature in cm"]),
        ('height,,size,,"Commonsense evidence:\n\ntall:  > 50"', ["size; tall: > 50"]),
        ("height,,Size.,,\x95 tall \x95 short", ["Size; tall short"]),
        ("height,,> 5,,< 5", ["> 5; < 5"]),
        ("Bed_Name,,,text,,north or south", ["north or south"]),
    ],
)
def test_notes_say_each_thing_once(tmp_path, row, notes):
    (tmp_path / "Plant.csv").write_text(HEADER + row, encoding="utf-8")
    found, warnings = read_descriptions(tmp_path, COLUMNS)
    assert (list(found.values()), warnings) == (notes, [])


def test_a_file_saved_by_a_spreadsheet(tmp_path):
    (tmp_path / "PLANT.CSV").write_bytes(b"Notes\r\nOriginal Column Name;Column Description\r\n;\r\nheight;cm")
    assert read_descriptions(tmp_path, COLUMNS) == ({("Plant", "Height"): "cm"}, [])


@pytest.mark.parametrize("content", [b"", b"\x00\xff\x01", b"name,note\nheight,cm"])
def test_a_bad_file_is_only_a_warning(tmp_path, content):
    (tmp_path / "plant.csv").write_bytes(content)
    notes, (warning,) = read_descriptions(tmp_path, COLUMNS)
    assert notes == {}
    assert "plant.csv" in warning


def test_no_folder_is_no_fault(tmp_path):
    assert read_descriptions(tmp_path / "absent", COLUMNS) == ({}, [])


def test_utf_16_is_named_as_the_cause_and_gives_no_garbled_note(tmp_path):
    (tmp_path / "plant.csv").write_text("original_column_name,column_description\nbed,where it grows\n", "utf-16")
    notes, (warning,) = read_descriptions(tmp_path, {"plant": ["bed"]})
    assert (notes, "save it as UTF-8" in warning) == ({}, True)
