import os
from urllib.parse import unquote, urlsplit

import pymysql

pymysql.install_as_MySQLdb()  # Leave this out if you have mysqlclient.

url = urlsplit(os.environ["DATABASE_URL"])
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.mysql",
        "HOST": url.hostname,
        "PORT": url.port,
        "USER": url.username,
        "PASSWORD": unquote(url.password or ""),
        "NAME": url.path[1:],
    }
}
ALLOWED_HOSTS = ["localhost", "127.0.0.1"]
DETENT_SERVER = os.environ["DETENT_SERVER"]
INSTALLED_APPS = ["reminders"]
ROOT_URLCONF = "reminders.views"
