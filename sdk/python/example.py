"""Schedules a job, handles it, and exits."""

import asyncio
import os
import uuid
from datetime import datetime, timedelta, timezone

from client import Client, once
from detent.v1.job_pb2 import Job, Key
from worker import Worker


async def main():
    async def greet(run):
        print(f"Hello, {run.data['name']}!")
        worker.stop()  # A real worker stays until SIGTERM.

    async with Client(os.environ.get("DETENT_SERVER", "localhost:7420")) as client:
        job = Job(key=Key(name=f"greet-{uuid.uuid4()}"), handler="greet-python", data={"name": "world"})
        await client.schedule_job(job, once(datetime.now(timezone.utc) + timedelta(seconds=1)))
        worker = Worker(client, {"greet-python": greet})
        await worker.run()


asyncio.run(main())
