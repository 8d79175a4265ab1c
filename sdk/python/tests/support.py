"""A real server process, and ways to wait for what it does."""

import json
import os
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import detent

ROOT = Path(__file__).resolve().parents[3]
DETENT = [str(ROOT / "node_modules/.bin/node"), str(ROOT / "server/cli/main.ts")]
PATIENCE = 60
ENV = {name: value for name, value in os.environ.items() if not name.startswith("DETENT_")}
ENV["NODE_COMPILE_CACHE"] = str(ROOT / "node_modules/.cache/compiled")


@contextmanager
def serving(directory, *options):
    """Gives the address of a node on a new SQLite database."""
    log = directory / "server.log"
    command = [*DETENT, "serve", "--database", f"sqlite:{directory}/detent.db", "--port", "0", *options]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output, env=ENV) as process:

        def port():
            assert process.poll() is None, log.read_text()
            lines = [line for line in log.read_text().splitlines(keepends=True) if '"listening"' in line]
            return lines and lines[0].endswith("\n") and json.loads(lines[0])["port"]

        try:
            yield f"127.0.0.1:{until(port)}"
        finally:
            process.kill()


@contextmanager
def dead_address():
    """A port of our own on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def due(key, **job):
    """The arguments of `schedule_job` for a job that fires now, and is retried at once."""
    job = {"key": key, "handler": "act", "retry": {"initial_backoff": 0.001}, **job}
    return {"job": job, "triggers": [detent.once(datetime.now(UTC))]}


def ended(client, key):
    """Waits for the job's run to end, and gives it."""
    (run,) = until(lambda: [run for run in client.list_runs(job_key=key) if run.end_time])
    return client.get_run(run_id=run.run_id).run


def outcomes(client, key):
    return [attempt.outcome for attempt in ended(client, key).attempts]


class Overlap:
    """Blocking work that counts how many copies of it run at once."""

    def __init__(self):
        self.started = self.running = self.most = 0
        self.gate = threading.Event()
        self._lock = threading.Lock()

    def __call__(self, *_):
        with self._lock:
            self.started += 1
            self.running += 1
            self.most = max(self.most, self.running)
        self.gate.wait(PATIENCE)
        with self._lock:
            self.running -= 1
