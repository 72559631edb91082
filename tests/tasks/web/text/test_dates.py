import pytest

from nightcrawl.tasks.web.text.dates import without_ages, without_dates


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


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("Opened About 13 Days Ago by İpek, due in an hour.", "Opened   by İpek, due in an hour."),
        ("Marie が約1時間前に追加", "Marie が に追加"),
        ("Yesterday, 14:03: dodano 5 dni temu", " : dodano  "),
        ("Valid for 14 days from 3 May 2026", "Valid for 14 days from 3 May 2026"),
    ],
)
def test_each_past_time_gives_way_to_a_space(text, rest):
    assert without_ages(text) == rest
