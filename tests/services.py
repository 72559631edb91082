"""Outside programs for slow tests, on loopback only: SeaweedFS as S3, and a Dask cluster."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.crawler import wait_until
from tests.outside import need

BUCKET = "crawls"
_TOOLS = Path(__file__).parents[1] / ".ci/tools/seaweedfs/bin"
_DIES_WITH_US = ["setpriv", "--pdeathsig", "KILL"] if shutil.which("setpriv") else []


def free_ports(count):
    with ExitStack() as stack:
        socks = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [sock.getsockname()[1] for sock in socks]


@contextmanager
def running(command, folder, **variables):
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen(
            [*_DIES_WITH_US, *map(str, command)],
            cwd=folder,
            env=os.environ | {"TMPDIR": str(folder)} | variables,
            stdout=log,
            stderr=log,
            process_group=0,
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def aws_variables(port):
    """Keys, region and endpoint are all given, so that no client looks for any elsewhere."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in {
            "ENDPOINT_URL": f"http://127.0.0.1:{port}",
            "ACCESS_KEY_ID": "tester",
            "SECRET_ACCESS_KEY": "only-for-tests",
            "REGION": "us-east-1",
            "DEFAULT_REGION": "us-east-1",
            "EC2_METADATA_DISABLED": "true",
            "CONFIG_FILE": os.devnull,
            "SHARED_CREDENTIALS_FILE": os.devnull,
        }.items():
            patch.setenv(f"AWS_{name}", value)
        yield


@contextmanager
def seaweedfs(folder):
    """An S3 server that has BUCKET, with the AWS_* variables set to reach it."""
    weed = need(shutil.which("weed", path=_TOOLS) or shutil.which("weed"), "SeaweedFS")
    need(find_spec("botocore"), "botocore")
    keys = {"accessKey": "tester", "secretKey": "only-for-tests"}
    user = {"name": "tester", "credentials": [keys], "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
    names = [f"{s}.port{g}" for s in ("master", "volume", "filer", "s3") for g in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [
        weed, "server", "-s3", "-dir=.", "-s3.config=s3.json",
        "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3.port.iceberg=0",
        "-master.volumeSizeLimitMB=64", "-volume.max=512", "-volume.minFreeSpace=0",
        "-master.electionTimeout=1s", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock",
        *(f"-{name}={port}" for name, port in ports.items()),
    ]  # fmt: skip
    with aws_variables(ports["s3.port"]), running(command, folder) as process:
        wait_until(lambda: process.poll() is not None or listens(ports["s3.port"]))
        assert process.poll() is None, (folder / "log").read_text()
        wait_until(_bucket_is_ready)
        yield


def listens(port):
    with socket.socket() as sock:
        return sock.connect_ex(("127.0.0.1", port)) == 0


def _bucket_is_ready():
    from nightcrawl.storage.backends.s3_bucket import open_bucket
    from nightcrawl.storage.errors import NightcrawlError

    with suppress(NightcrawlError):
        open_bucket(BUCKET).call("create_bucket")
    with suppress(NightcrawlError):
        return open_bucket(BUCKET).call("put_object", Key="ready", Body=b"yes")
    return False


class DaskCluster(ExitStack):
    """A scheduler, and workers that each have a folder of their own."""

    def __init__(self, folder):
        super().__init__()
        need(find_spec("prefect_dask"), "prefect-dask")
        self._folder, (self._port,) = folder, free_ports(1)
        self.address = f"tcp://127.0.0.1:{self._port}"
        self.workers = []

    def __enter__(self):
        self.scheduler = self._start("scheduler", "scheduler", "--port", self._port)
        return self

    def add_workers(self, count, **variables):
        names = [f"worker-{len(self.workers) + n}" for n in range(count)]
        options = "worker", self.address, "--no-nanny", "--nthreads", 2
        self.workers += [self._start(name, *options, **variables) for name in names]
        for name in names:
            log = self._folder / name / "log"
            wait_until(lambda log=log: "Registered to" in log.read_text())

    def remove_worker(self):
        worker = self.workers.pop()
        worker.kill()
        worker.wait()

    def _start(self, name, *options, **variables):
        loopback = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        command = [sys.executable, "-m", "dask", *options, *loopback]
        return self.enter_context(running(command, self._folder / name, **variables))
