import csv
import errno
import io
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dasf.persist.output import check_outputs, replacing, write_files
from dasf.persist.spreadsheet import csv_lines, inert
from dasf.utils.errors import InputError


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+2", "@SUM(A1)", " =1", "\t1", "\uff1d1"])
def test_a_formula_is_made_text(text):
    assert inert(text) == "'" + text


@pytest.mark.parametrize("text", ["-1", "+1", "-0.5", "+1e3", "+", "-", "007", "a=b"])
def test_a_harmless_cell_keeps_its_spelling(text):
    assert inert(text) == text


@given(st.lists(st.text(st.sampled_from('a=-1",;\n\r\t é')), min_size=2, max_size=4))
def test_any_cells_are_read_back_by_a_csv_reader(cells):
    text = csv_lines([cells]).decode()
    assert list(csv.reader(io.StringIO(text, newline=""))) == [[inert(cell) for cell in cells]]


def test_a_disk_that_fills_on_the_last_file_leaves_all_earlier_outputs(tmp_path, monkeypatch):
    paths = [tmp_path / "a", tmp_path / "b"]
    write_files(dict.fromkeys(paths, b"old"))
    outcomes = [OSError(errno.ENOSPC, "No space left on device"), None]

    def fsync(_):
        if error := outcomes.pop():
            raise error

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space") as raised:
        write_files(dict.fromkeys(paths, b"new"))
    assert raised.value.filename == str(paths[1])
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == dict.fromkeys(paths, b"old")


def test_an_interruption_leaves_neither_a_file_nor_a_folder(tmp_path):
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "new" / "deep" / "a"):
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []


def test_an_input_is_not_an_output_under_any_name(tmp_path):
    (source := tmp_path / "in.csv").touch()
    (tmp_path / "soft").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    for name in ("in.csv", "soft", "hard", "absent/../in.csv"):
        with pytest.raises(InputError, match="would replace this input"):
            check_outputs([tmp_path / name], [source])
