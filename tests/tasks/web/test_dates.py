import pytest

from nightcrawl.tasks.web.dates import without_dates


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("may june tuesday", ""),
        ("(wed) 2024-03-09t10:30:00z sailed", "( ) sailed"),
        ("at 9:05 pm, 3.4.2024", "at ,"),
        ("2024년 3월 9일 토요일 星期六 끝", "끝"),
        ("the mayor's dismay at v1.2.3 and 12345년", "the mayor's dismay at v1.2.3 and 12345년"),
    ],
)
def test_only_dates_and_times_go(text: str, rest: str) -> None:
    assert without_dates(text).split() == rest.split()
