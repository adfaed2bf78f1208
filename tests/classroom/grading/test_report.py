import pytest

from course_lib.classroom.grading.report import as_text, tally
from course_lib.exercises import Verdict


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        *((text, f"'{text}") for text in ["=1+1", "+1", "-a", "@SUM(A1)", "＝1", " =1"]),
        *((text, f"'{text}") for text in ["00123", "3-4", "1E5", "202600000000000017"]),
        *((text, text) for text in ["20260017", "学生甲", "a-b", "01_the_loop"]),
        ("\t=1", "' =1"),
        ("a;=1", "a;'=1"),
        ("a\r\n=1", "a  =1"),
    ],
)
def test_text_stays_text(text, cell):
    assert as_text(text) == cell


def test_diagnoses_that_differ_only_in_their_values_are_one():
    told = [
        "Your code raised KeyError: 'a'\nin f, line 2",
        "The model's call toolu_01 for Oslo gave 3.5, not 'x. y'. It sent this.",
        'The model\'s call toolu_7b for Lima gave 12, not "z". It sent that.',
        "Your code raised TypeError: 'a'",
    ]
    found = tally([Verdict("a", "passed"), *(Verdict("a", "failed", text) for text in told)])
    assert found.statuses == {"passed": 1, "failed": 4}
    assert found.diagnoses == [(2, told[1]), (1, "Your code raised KeyError: 'a'"), (1, told[3])]
