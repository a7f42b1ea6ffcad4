import json
from functools import wraps

from django.http import JsonResponse


class ApiError(Exception):
    """Raised anywhere below a view; ApiErrorMiddleware turns it into a response."""

    def __init__(self, message, status=400, **extra):
        super().__init__(message)
        self.message = message
        self.status = status
        self.extra = extra


def json_error(message, status=400, **extra):
    return JsonResponse({"error": message, **extra}, status=status)


def read_json(request):
    try:
        data = json.loads(request.body or b"{}")
    except ValueError:
        raise ApiError("The body is not JSON") from None
    if not isinstance(data, dict):
        raise ApiError("The body must be an object")
    return data


def get_text(data, name, default=None):
    value = data.get(name, default)
    if not isinstance(value, str) or (default is None and not value):
        raise ApiError(f"{name} is required", field=name)
    return value


def get_int(data, name, low=0, high=10**9):
    value = data.get(name)
    if type(value) is not int or not low <= value <= high:
        raise ApiError(f"{name} must be a whole number from {low} to {high}", field=name)
    return value


def login_required(view):
    @wraps(view)
    def wrapper(request, *args, **kwargs):
        if not request.user.is_authenticated:
            return json_error("Log in first", 401)
        return view(request, *args, **kwargs)

    return wrapper


def staff_required(view):
    @login_required
    @wraps(view)
    def wrapper(request, *args, **kwargs):
        if not request.user.is_staff:
            return json_error("Staff only", 403)
        return view(request, *args, **kwargs)

    return wrapper
