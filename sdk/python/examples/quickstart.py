import os
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import detent


@dataclass
class Greeting:
    name: str


def greet(run: detent.Run[Greeting]) -> None:
    print(f"Hello, {run.data.name}! This was due at {run.scheduled_time}.")
    worker.request_stop()  # A real worker stays. This one reports its result and exits.


with detent.Client(os.environ.get("DETENT_SERVER", "localhost:7420")) as client:
    worker = client.work({"greet": greet})
    client.schedule_job(
        job={"key": f"greet-{uuid.uuid4()}", "handler": "greet", "data": Greeting("world")},
        triggers=[detent.once(datetime.now(UTC) + timedelta(seconds=1))],
    )
    worker.run_until_signal()
