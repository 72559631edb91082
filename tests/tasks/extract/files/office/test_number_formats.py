from datetime import datetime, time, timedelta

import pytest

from nightcrawl.tasks.extract.files.office.number_formats import format_value

MOMENT = datetime(2024, 3, 9, 14, 5, 7)  # noqa: DTZ001


@pytest.mark.parametrize(
    ("value", "code", "expected"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (-1234567890123, "General", "-1234567890123"),
        (True, "General", "TRUE"),
        (2.675, "0.00", "2.68"),
        (0.125, "0.0%", "12.5%"),
        (42, "00000", "00042"),
        (5551234, "000-0000", "555-1234"),
        (1234.5, '#,##0.00 "€"', "1,234.50 €"),
        (-7, "[$£-809]#,##0.00", "-£7.00"),
        (-5, "$#,##0_);($#,##0)", "($5)"),
        (-5, "0;[Red]0", "-5"),
        (0, '0.00;-0.00;"-"', "-"),
        (2_500_000, '0.0,,"M"', "2.5M"),
        (12345.678, "0.00E+00", "1.23E+04"),
        (1.25, "# ?/?", "1 1/4"),
        (3, '0.0 "m/s"', "3.0 m/s"),
        (1500, '[>=1000]0,"k";0', "1500"),
        (MOMENT, "dd/mm/yyyy hh:mm", "09/03/2024 14:05"),
        (MOMENT, "dddd, mmmm d, yy h:mm:ss AM/PM", "Saturday, March 9, 24 2:05:07 PM"),
        (MOMENT, 'yyyy"年"m"月"d"日"', "2024年3月9日"),
        (MOMENT, "mm-dd-yy", "2024-03-09"),
        (time(0, 5, 7), "mm:ss", "05:07"),
        (timedelta(hours=36), "[h]:mm", "36:00"),
    ],
)
def test_a_value_is_as_shown(value, code, expected):
    assert format_value(value, code) == expected
