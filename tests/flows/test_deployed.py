from datetime import timedelta

import pytest

from nightcrawl.flows.deployed import adhoc, for_the_night
from nightcrawl.flows.settings.validation import validate
from nightcrawl.storage.errors import InputError

HOUR = timedelta(hours=1)


@pytest.mark.parametrize(
    ("config", "deployed", "gap", "budget"),
    [
        ({}, None, 24, 4),
        ({"nightly_cron": "0 2,8 * * *", "nightly_max_time": "5h"}, None, 6, 5),
        ({"nightly_cron": "0 2 * * mon", "max_time": "1h"}, None, 168, 1),
        ({"max_time": "9h"}, 12 * HOUR, 12, 4),
        ({"nightly_cron": "0 * * * *", "schedule_gap": "1d"}, 12 * HOUR, 24, 4),
    ],
)
def test_a_night_has_its_budget_and_the_gap_of_its_schedule(config, deployed, gap, budget):
    settings = for_the_night(validate({"the test": config}), deployed)
    assert (settings.schedule_gap, settings.max_time) == (gap * HOUR, budget * HOUR)


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        ({"nightly_cron": "at two"}, "five fields"),
        ({"nightly_cron": "0 25 * * *"}, "not a cron schedule"),
        ({"maintenance_cron": "0 2 31 2 *"}, "not a cron schedule"),
        ({"timezone": "Paris"}, "like Europe/Paris"),
        ({"timezone": "Europe"}, "like Europe/Paris"),
        ({"monitor_interval": "5s"}, "monitor_interval.*1 minute"),
    ],
)
def test_a_bad_schedule_is_explained(config, complaint):
    with pytest.raises(InputError, match=complaint):
        validate({"the test": config})


def test_every_field_of_the_form_is_titled_and_described():
    assert adhoc.parameters.required == ["seeds"]
    for name, field in adhoc.parameters.properties.items():
        assert field["title"] != name
        assert field["description"]
