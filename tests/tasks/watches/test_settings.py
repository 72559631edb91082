import pytest

from nightcrawl.flows.settings.validation import validate
from nightcrawl.storage.errors import InputError

WATCH = {"name": "w", "listing": "http://shop.example/"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"watch": [WATCH, WATCH]}, "2 [[watch]] tables are named 'w'"),
        ({"watch": [WATCH | {"item": "li["}]}, "'li[' is not a selector"),
        ({"watch": [WATCH | {"detail_fields": {"x": "$.a[["}}]}, "is not a selector"),
        ({"watch": [WATCH | {"page_pattern": "?p=2"}]}, "page_pattern needs {page}"),
        ({"rule": [{"name": "r", "when": "prize < 3"}]}, 'column "prize" not found'),
        ({"rule": [{"name": "r", "when": "new < old * 0.9"}]}, "use old_price and new_price"),
        ({"rule": [{"name": "r", "when": "name"}]}, "must be true or false"),
        ({"notify": "nosuch://hunter2@host"}, "not a URL that Apprise knows"),
    ],
)
def test_a_mistake_is_explained(given, message, caplog):
    with pytest.raises(InputError) as error:
        validate({"the file": given})
    assert message in str(error.value)
    assert "hunter2" not in str(error.value) + caplog.text
