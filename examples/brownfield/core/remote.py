"""Outbound HTTP. The HTTP_OPENER setting names a function that works like urlopen."""

import json
from urllib.error import HTTPError
from urllib.request import Request

from django.conf import settings
from django.utils.module_loading import import_string


class RemoteError(Exception):
    """The call failed. `status` is None when no HTTP answer came."""

    def __init__(self, status=None):
        super().__init__(f"Remote call failed ({status or 'no answer'})")
        self.status = status


def post_json(url, payload):
    request = Request(url, json.dumps(payload).encode(), {"Content-Type": "application/json"})
    try:
        with import_string(settings.HTTP_OPENER)(request) as response:
            return json.load(response)
    except HTTPError as error:
        raise RemoteError(error.code) from error
    except OSError as error:
        raise RemoteError() from error
