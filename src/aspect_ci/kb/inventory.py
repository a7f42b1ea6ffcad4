"""All that is found in a codebase, for the sections to rank and word."""

from aspect_ci.kb.api import find_api
from aspect_ci.kb.codebase import Codebase
from aspect_ci.kb.commands import find_commands
from aspect_ci.kb.config_files import ConfigFiles
from aspect_ci.kb.facts import Ref
from aspect_ci.kb.graph import Graph
from aspect_ci.kb.models import find_models
from aspect_ci.kb.routes import find_routes
from aspect_ci.kb.triggers import find_triggers


class Inventory:
    def __init__(self, codebase: Codebase) -> None:
        self.codebase = codebase
        self.config = ConfigFiles(codebase)
        self.graph = Graph(codebase)
        self.routes = find_routes(codebase)
        self.models = find_models(codebase)
        self.commands = find_commands(codebase, self.config)
        self.api = find_api(codebase)
        self.exported = {ref for exports in self.api.values() for ref in exports}
        handlers = [route.handler for route in self.routes] + [c.handler for c in self.commands]
        self.entry_points = set(filter(None, handlers))
        self.triggers = find_triggers(self.graph, self.entry_points)

    def is_deprecated(self, ref: Ref) -> bool:
        deprecated = self.codebase.sources[ref.path].deprecated
        return ref.name in deprecated or ref.name.partition(".")[0] in deprecated
