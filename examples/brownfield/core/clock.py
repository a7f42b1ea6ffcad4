"""The site's one source of time. The CLOCK setting names the implementation."""

import time

from django.conf import settings
from django.utils import timezone
from django.utils.module_loading import import_string


class SystemClock:
    now = staticmethod(timezone.now)
    sleep = staticmethod(time.sleep)


def now():
    return import_string(settings.CLOCK).now()


def sleep(seconds):
    import_string(settings.CLOCK).sleep(seconds)
