wsgi_app = "django.core.wsgi:get_wsgi_application()"
raw_env = ["DJANGO_SETTINGS_MODULE=settings"]


def post_worker_init(worker):
    from reminders.jobs import client, handlers

    worker.detent = client.work(handlers)


def worker_exit(server, worker):
    if hasattr(worker, "detent"):
        worker.detent.stop()
