import json
from datetime import datetime

from django.db import connection, transaction
from django.http import HttpResponse
from django.urls import path
from django.views.decorators.http import require_http_methods

import detent
from reminders.jobs import Reminder
from reminders.models import Task


@require_http_methods(["PUT"])
def put_task(request, task_id):
    fields = json.loads(request.body)
    task = Task(id=task_id, title=fields["title"], deadline=datetime.fromisoformat(fields["deadline"]))
    with transaction.atomic():
        detent.Inbox(connection).schedule_job(
            job={"key": ("tasks", str(task.id)), "handler": "remind", "data": Reminder(task.id)},
            triggers=[detent.once(task.deadline)],
            replace=True,
        )
        task.save()
    return HttpResponse(status=204)


urlpatterns = [path("tasks/<int:task_id>", put_task)]
