import pytest

from course_lib.text_file import read_text

TEXT = '{"city": "Zürich"}\n{"city": "北京"}\n'


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_file_as_people_save_it_reads_like_a_clean_one(encoding, end, tmp_path):
    (tmp_path / "file").write_bytes(TEXT.replace("\n", end).encode(encoding))
    assert read_text(tmp_path / "file") == TEXT


def test_a_legacy_encoding_is_refused_by_line_and_never_guessed(tmp_path):
    (tmp_path / "file").write_bytes("a\rb\r\nZürich".encode("cp1252"))
    with pytest.raises(ValueError, match=r"file, line 3: this is not UTF-8 text\. Save"):
        read_text(tmp_path / "file")
    assert read_text(tmp_path / "file", errors="replace") == "a\nb\nZ\ufffdrich"


def test_a_folder_and_a_file_over_the_limit_are_refused(tmp_path):
    (tmp_path / "file").write_bytes(b"a" * 1_000_001)
    with pytest.raises(ValueError, match="over the limit of 1 MB"):
        read_text(tmp_path / "file", max_megabytes=1)
    with pytest.raises(ValueError, match="is a folder"):
        read_text(tmp_path)
