import json

import pytest

from nightcrawl.tasks.web.render.intent import Intent, operation_of
from nightcrawl.tasks.web.render.types import Call

READ, WRITE, NAMED_READ, RENEWAL, UNKNOWN = Intent
FORM = '--b\r\nContent-Disposition: form-data; name="action"\r\n\r\ndelete\r\n--b--'


def post(path, body):
    text = body if isinstance(body, str) else json.dumps(body)
    return operation_of(Call(f"https://site.test{path}", "data", {}, "POST", text.encode()))


@pytest.mark.parametrize(
    ("path", "body", "intent"),
    [
        ("/gql", {"query": '{ mutation(name: "} mutation {") { id } }'}, READ),
        ("/gql", {"query": "query A { a } mutation B { b }", "operationName": "B"}, WRITE),
        ("/gql", {"query": "fragment F on T { a }\n# x\nmutation($a: A = {b: 1}) { b }"}, WRITE),
        ("/gql", {"query": ", mutation{b}"}, WRITE),
        ("/gql", "query=mutation%7Bb%7D", WRITE),
        ("/gql", {"operationName": "SeenMutation", "extensions": {}}, WRITE),
        ("/gql", {"operationName": "GetPage", "extensions": {}}, NAMED_READ),
        ("/api/search", {"query": "mutation rates"}, NAMED_READ),
        ("/docs/_search", {"query": {"match_all": {}}}, NAMED_READ),
        ("/api/search", {"_method": "put"}, WRITE),
        ("/api/query", {"action": "delete"}, WRITE),
        ("/api/query", FORM, WRITE),
        ("/api/notifications/7/read", {}, WRITE),
        ("/rpc", [{"method": "getPage"}, {"method": "markRead"}], WRITE),
        ("/api/tables/7/query", {}, NAMED_READ),
        ("/api/get_or_create", {}, WRITE),
        ("/rpc", {"method": "getAndMarkRead"}, WRITE),
        ("/rpc", {"method": "getUsersAndGroups"}, NAMED_READ),
        ("/api/2/page", {}, UNKNOWN),
        ("/api/reading-list", {}, UNKNOWN),
        ("/api/device-token", {}, UNKNOWN),
        ("/auth/refresh_token", "", RENEWAL),
    ],
)
def test_what_a_post_says_of_itself(path, body, intent):
    assert post(path, body).intent is intent


def test_a_repeat_is_the_same_operation_but_another_call_is_not():
    first, repeat = (post("/x", {"t": 1, "at": at}) for at in (1798740000, 1798740007))
    assert first == repeat != post("/x", {"t": 2, "at": 1798740000})
