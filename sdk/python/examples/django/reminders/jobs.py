from dataclasses import dataclass

from django.conf import settings

import detent
from detent.django import with_connections
from reminders.models import Task


@dataclass
class Reminder:
    task_id: int


def remind(run: detent.Run[Reminder]) -> None:
    Task.objects.filter(id=run.data.task_id).update(reminded=True)


client = detent.Client(settings.DETENT_SERVER)
handlers = with_connections({"remind": remind})
