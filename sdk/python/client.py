"""A connection to Detent, and the calls that a producer makes."""

import json
import uuid
from datetime import datetime

import grpc

from detent.v1 import edits_pb2 as edits
from detent.v1.job_pb2 import Job, Key, Trigger
from detent.v1.schedule_pb2 import OnceSchedule
from detent.v1.scheduler_pb2_grpc import SchedulerServiceStub

_RETRY_EDITS = {
    "name": [
        {"service": "detent.v1.SchedulerService", "method": method}
        for method in ("ScheduleJob", "RescheduleJob", "DeleteJob")
    ],
    "waitForReady": True,
    "timeout": "15s",
    "retryPolicy": {
        "maxAttempts": 5,
        "initialBackoff": "0.2s",
        "maxBackoff": "2s",
        "backoffMultiplier": 2,
        "retryableStatusCodes": ["UNAVAILABLE"],
    },
}
_OPTIONS = [
    # A frozen node is noticed within 6 s, before its peers take over its attempts.
    ("grpc.keepalive_time_ms", 3000),
    ("grpc.keepalive_timeout_ms", 3000),
    ("grpc.http2.ping_timeout_ms", 3000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.service_config", json.dumps({"methodConfig": [_RETRY_EDITS]})),
]


def once(at: datetime) -> Trigger:
    if at.tzinfo is None:
        raise ValueError("give the time a zone, as in datetime.now(timezone.utc)")
    return Trigger(once=OnceSchedule(at=at))


class Client:
    """Use it as `async with Client("localhost:7420") as client`. `stub` has the rest of the API."""

    def __init__(self, target: str, namespace: str = "", token: str = "", tls: grpc.ChannelCredentials | None = None):
        self._channel = (
            grpc.aio.secure_channel(target, tls, _OPTIONS) if tls else grpc.aio.insecure_channel(target, _OPTIONS)
        )
        self.stub = SchedulerServiceStub(self._channel)
        self.namespace = namespace
        self.metadata = (("authorization", f"Bearer {token}"),) if token else ()

    async def __aenter__(self) -> "Client":
        return self

    async def __aexit__(self, *_) -> None:
        await self._channel.close()

    async def schedule_job(self, job: Job, *triggers: Trigger, replace: bool = False) -> edits.ScheduleJobResponse:
        request = edits.ScheduleJobRequest(job=job, triggers=triggers, replace=replace)
        return await self._edit(self.stub.ScheduleJob, request)

    async def reschedule_job(self, trigger_key: Key, trigger: Trigger) -> edits.RescheduleJobResponse:
        request = edits.RescheduleJobRequest(trigger_key=trigger_key, trigger=trigger)
        return await self._edit(self.stub.RescheduleJob, request)

    async def delete_job(self, key: Key) -> edits.DeleteJobResponse:
        return await self._edit(self.stub.DeleteJob, edits.DeleteJobRequest(key=key))

    async def _edit(self, method, request):
        request.namespace = self.namespace
        request.request_id = str(uuid.uuid4())  # Makes the channel's retries safe.
        return await method(request, metadata=self.metadata)
