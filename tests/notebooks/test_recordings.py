"""The runs that ship. nbval replays them, so a stale one fails in its chapter, with its name."""

import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from course_lib import recorded
from course_lib.cli.record import names_in
from course_lib.mock.recording import SHIPPED, files_in

ROOT = Path(__file__).resolve().parents[2]
CHAPTERS = sorted(ROOT.glob("notebooks/[!.]*.ipynb"))
FILES = files_in(SHIPPED)


def test_each_recording_belongs_to_one_chapter():
    assert sorted(name for path in CHAPTERS for name in names_in(path)) == sorted(FILES)


@pytest.mark.parametrize("name", sorted(FILES))
def test_a_recording_names_its_model_and_has_that_models_counts(name):
    recording = recorded(name)
    assert recording.about.model and recording.about.details and not recording.estimated


def test_the_wheel_holds_them_all_in_under_five_megabytes(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        folder = zipfile.Path(archive, "course_lib/mock/recordings/")
        packed = {entry.stem: entry.read_bytes() for entry in folder.iterdir()}
    assert packed == {name: path.read_bytes() for name, path in FILES.items()}
    assert 0 < sum(map(len, packed.values())) < 5_000_000
