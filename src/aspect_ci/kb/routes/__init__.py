"""Finds HTTP routes with their full paths. Each module here knows one style of declaring them."""

from aspect_ci.kb.codebase import UNKNOWN, Codebase
from aspect_ci.kb.routes import annotated, django, routers
from aspect_ci.kb.routes.route import Route


def find_routes(codebase: Codebase) -> list[Route]:
    found = [route for style in (routers, django, annotated) for route in style.routes(codebase)]
    found = [route for route in found if route.path == "/" or route.path.strip("/*" + UNKNOWN)]
    return sorted(dict.fromkeys(found), key=lambda route: (route.path, route.method, route.file))
