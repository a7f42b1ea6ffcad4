"""context.md: what fires when, libraries, environment variables and request flows."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator

from aspect_ci.kb import files
from aspect_ci.kb.codebase import Codebase
from aspect_ci.kb.facts import Ref, listed
from aspect_ci.kb.graph import Graph
from aspect_ci.kb.inventory import Inventory
from aspect_ci.kb.pages import Bullet, Section, code, listing, listing_best, located, prose
from aspect_ci.kb.routes.route import Route

MOST_HANDLERS = 4  # that get a line each
DEEPEST_FLOW = 4
_SERVICES = {
    "Database": "sqlalchemy sqlmodel sqlite3 sqlite_utils psycopg psycopg2 asyncpg pymysql "
    "MySQLdb pymongo motor peewee pg mysql2 mongoose mongodb sequelize typeorm knex "
    "@prisma/client drizzle-orm java.sql "
    "org.springframework.data org.springframework.jdbc Microsoft.EntityFrameworkCore "
    "Dapper Npgsql",
    "HTTP client": "requests httpx urllib3 urllib.request http.client aiohttp.ClientSession axios "
    "node-fetch got ky undici java.net.http okhttp3 org.springframework.web.client RestSharp",
    "Cache": "redis ioredis pymemcache django.core.cache StackExchange.Redis javax.cache",
    "Queue": "celery rq dramatiq django_q pika kafka confluent_kafka bullmq kafkajs amqplib "
    "org.apache.kafka MassTransit RabbitMQ.Client",
    "Email": "smtplib emails sendgrid django.core.mail nodemailer jakarta.mail MailKit",
    "Cloud": "boto3 google.cloud azure aws-sdk firebase software.amazon.awssdk Azure Amazon",
    "Payments": "stripe braintree com.stripe Stripe",
    "Models": "openai anthropic @anthropic-ai/sdk",
    "Monitoring": "sentry_sdk @sentry/browser @sentry/node @sentry/react opentelemetry",
    "Sockets": "websockets socket.io socket.io-client ws",
}
_KIND_OF = {name: kind for kind, names in _SERVICES.items() for name in names.split()}


def sections(found: Inventory) -> list[Section]:
    stored = {ref for ref, is_stored in found.models.items() if is_stored}
    return [
        Section(
            "What fires when",
            "Code that runs although nothing calls it by name.",
            7,
            [*_triggers(found), *_django_middleware(found.codebase)],
        ),
        Section("Libraries and services", "", 3, _libraries(found.graph)),
        Section("Environment variables", "", 2, _environment(found.codebase)),
        Section(
            "Request flows",
            "From a route to a stored model; each step names the next in its code.",
            1,
            _flows(found.graph, found.routes, stored),
        ),
    ]


def _triggers(found: Inventory) -> Iterator[Bullet]:
    for event, senders, handlers in found.triggers:
        text = "- " + " from ".join(map(code, event.split(" from ")))
        if senders:
            text += f", sent by {located(senders[:6])},"
        if senders and len(handlers) <= MOST_HANDLERS and all(ref.name for ref in handlers):
            # Their parameters say what the event carries.
            text += " runs:" + "".join(f"\n  - {_handler(found, ref)}" for ref in handlers)
        else:
            more = f" and {len(handlers) - 12} more" if len(handlers) > 12 else ""
            text += f"{':' if event[0] == '@' else ' runs'} {located(handlers[:12])}{more}"
        aside = all(files.is_tooling(ref.path) for ref in handlers)
        yield Bullet(text, 0 if aside else 1 if event[0] == "@" else 2)


def _handler(found: Inventory, ref: Ref) -> str:
    symbol = found.codebase.symbol(ref)
    signature = symbol.signature if len(symbol.signature) <= 160 else ref.name
    return f"{code(signature)} ({code(ref.path)}) {prose(symbol.doc)}".rstrip()


def _django_middleware(codebase: Codebase) -> Iterator[Bullet]:
    for source in codebase.main.values():
        if setting := source.symbols.get("MIDDLEWARE"):
            names = [name for name in listed(setting.value) if isinstance(name, str)]
            if own := [name for name in names if codebase.mentioned(source, name)]:
                yield Bullet(f"- Every request runs {listing(own, 8)}", 2)


def _environment(codebase: Codebase) -> Iterator[Bullet]:
    for path, source in codebase.main.items():
        if (names := sorted(source.environment_variables)) and not files.is_tooling(path):
            yield Bullet(f"- {code(path)}: {listing(names, 20)}", len(names))


def _flows(graph: Graph, routes: list[Route], stored: set[Ref]) -> Iterator[Bullet]:
    flows: dict[Ref, tuple[Route, list[Ref]]] = {}
    steps: dict[Ref, list[Ref]] = {}
    for route in routes if stored else ():
        handler = route.handler
        if handler and handler.path in graph.codebase.main and handler not in flows:
            flows[handler] = route, _way_to_storage(graph, handler, stored, steps)
    told: set[Ref] = set()
    for route, way in sorted(flows.values(), key=lambda f: (f[0].method == "GET", -len(f[1]))):
        # One example for each model, and only where there are layers to learn.
        if len({ref.path for ref in way}) > 2 and way[-1] not in told:
            told.add(way[-1])
            chain = " → ".join(
                code(ref.name) + (f" ({code(ref.path)})" if ref.path != before.path else "")
                for before, ref in zip([Ref("", ""), *way], way, strict=False)
            )
            text = f"- {code(f'{route.method} {route.path}'.strip())}: {chain}"
            yield Bullet(text, len(way), (route.path,))


def _way_to_storage(
    graph: Graph, handler: Ref, stored: set[Ref], steps: dict[Ref, list[Ref]]
) -> list[Ref]:
    """A chain of functions to a stored model: the one that the route is named after, if any."""
    codebase = graph.codebase
    ways = [[handler]]
    seen = {handler}
    ends = []
    for way in ways:
        last = way[-1]
        if last not in steps:
            symbols = codebase.sources[last.path].symbols
            own = [symbols[last.name]]
            if own[0].kind == "class":
                own += [s for name, s in symbols.items() if name.startswith(last.name + ".")]
            steps[last] = sorted({ref for s in own for ref in graph.used_by(last.path, s)})
        for ref in steps[last]:
            if ref in stored:
                ends.append([*way, ref])
            elif ref not in seen and len(way) < DEEPEST_FLOW and len(seen) < 200:
                seen.add(ref)
                if codebase.symbol(ref).kind in ("function", "method"):
                    ways.append([*way, ref])
    subject = f"{posixpath.basename(handler.path)} {handler.name} {handler.path}".lower()

    def fitness(way: list[Ref]) -> tuple[bool, int]:
        return way[-1].name.lower() in subject, len({ref.path for ref in way})

    return max(ends, key=fitness, default=[])


def _libraries(graph: Graph) -> Iterator[Bullet]:
    """Every outside library, and those parts of the standard one that reach a service."""
    codebase = graph.codebase
    users: dict[str, set[str]] = defaultdict(set)
    for path, source in codebase.main.items():
        for imported in () if files.is_tooling(path) or source.is_migration else source.packages:
            name = imported
            while name and name not in _KIND_OF:
                name = name[: max(name.rfind("."), name.rfind("/"), 0)]
            if name := name or codebase.linkers[source.language].library(imported):
                users[name].add(path)
    others = sorted(set(users) - set(_KIND_OF), key=lambda name: (-len(users[name]), name))
    if others:
        yield Bullet(f"- Libraries: {listing_best(others, 20)}", 10**6)
    for name in users.keys() & _KIND_OF.keys():
        paths = sorted(users[name], key=lambda path: (-graph.file_rank(path), path))
        where = listing_best(paths, 3)
        yield Bullet(f"- {_KIND_OF[name]}: {code(name)}, imported by {where}", len(paths))
