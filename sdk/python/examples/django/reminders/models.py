from django.db import models


class Task(models.Model):
    id = models.BigIntegerField(primary_key=True)
    title = models.CharField(max_length=100)
    deadline = models.DateTimeField()
    reminded = models.BooleanField(default=False)

    class Meta:
        db_table = "tasks"
