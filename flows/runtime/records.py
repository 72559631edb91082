"""The part of Prefect's API that its flow engine needs: flow runs and their states, in memory.

Nobody can watch it, and these flows have no retries, queues or schedules, so there is nothing to
orchestrate and every state is accepted. Prefect's own routes take longer to load than its engine.
"""

import json
import secrets
from datetime import UTC, datetime
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from uuid import uuid4

Record = dict[str, Any]


class RecordServer(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self._secret = secrets.token_urlsafe()  # other users of the machine can reach the port
        self.url = f"http://127.0.0.1:{self.server_address[1]}/{self._secret}/api"
        self._runs: dict[str, Record] = {}

    def admits(self, path: str) -> bool:
        return secrets.compare_digest(path.strip("/").split("/")[0].encode(), self._secret.encode())

    def answer(self, method: str, path: str, given: Record) -> Record | None:
        match method, path.strip("/").split("/")[2:]:
            case "POST" | "PATCH", ["flows" | "artifacts", *_]:
                return given | {"id": str(uuid4())}
            case "POST", ["flow_runs"]:
                run = given | {"id": (key := str(uuid4())), "name": given.get("name") or key[:8]}
                self._runs[key] = run | {"expected_start_time": _now()}
                _enter(self._runs[key], given["state"])
                return self._runs[key]
            case "POST", ["flow_runs", key, "set_state"] if key in self._runs:
                state = _enter(self._runs[key], given["state"])
                return {"state": state, "status": "ACCEPT", "details": {"type": "accept_details"}}
            case "GET" | "PATCH", ["flow_runs", key, *_] if key in self._runs:
                return self._runs[key]
        return None

    def handle_error(self, *_: object) -> None:
        """Print nothing: the client raises the error."""


class _Handler(BaseHTTPRequestHandler):
    server: RecordServer

    def respond(self) -> None:
        answer = None
        if self.server.admits(self.path):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            answer = self.server.answer(self.command, self.path, json.loads(body or "{}"))
        self.send_response_only(HTTPStatus.OK if answer else HTTPStatus.NOT_FOUND)
        self.end_headers()
        self.wfile.write(json.dumps(answer or {"detail": "Not Found"}).encode())

    do_GET = do_POST = do_PATCH = respond

    def log_message(self, *_: object) -> None:
        """Print nothing for a request."""


def _enter(run: Record, proposed: Record) -> Record:
    details = proposed["state_details"] | {"flow_run_id": run["id"]}
    state = proposed | {"id": str(uuid4()), "timestamp": _now(), "state_details": details}
    run.update(state=state, state_id=state["id"])
    run.update(state_type=state["type"], state_name=state["name"])
    if state["type"] == "RUNNING":
        run.setdefault("start_time", state["timestamp"])
        run["run_count"] = run.get("run_count", 0) + 1
    return state


def _now() -> str:
    return datetime.now(UTC).isoformat()
