import fcntl
import subprocess
import sys
import threading

from nightcrawl.storage.backends import open_files
from nightcrawl.storage.locks import lock


def test_one_holder_at_a_time(tmp_path):
    files = open_files(str(tmp_path))
    for _ in range(2):
        with lock(files, "a") as first, lock(files, "a") as second, lock(files, "b") as other:
            assert (first, second, other) == (True, False, True)
            assert files.is_locked("a") and not files.is_locked()
        assert not files.is_locked("a")


def test_a_dead_holders_lock_frees_itself(tmp_path):
    files = open_files(str(tmp_path))
    script = (
        "import sys; from nightcrawl.storage.store import Store;"
        "held = Store(sys.argv[1]).files.try_lock(); print(flush=True); sys.stdin.read()"
    )
    command = [sys.executable, "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert files.is_locked() and files.try_lock() is None
        holder.kill()
    assert not files.is_locked() and files.try_lock()


def test_looking_at_a_lock_turns_nobody_away(tmp_path):
    files = open_files(str(tmp_path))
    looking = (tmp_path / "writer.lock").open("w")
    fcntl.flock(looking, fcntl.LOCK_SH)  # as `is_locked` does, for an instant
    assert not files.is_locked()
    threading.Timer(0.05, looking.close).start()
    assert files.try_lock()
