"""context.md: clusters, request flows and outside services."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator

from aspect_ci.kb.facts import Ref
from aspect_ci.kb.graph import Graph
from aspect_ci.kb.pages import Entry, Section, code, listing, listing_best
from aspect_ci.kb.routes.route import Route

LARGEST_CLUSTER = 5
DEEPEST_FLOW = 4
_SERVICES = {
    "Database": "sqlalchemy sqlmodel sqlite3 psycopg psycopg2 asyncpg pymysql MySQLdb pymongo "
    "motor peewee pg mysql2 mongoose mongodb sequelize typeorm knex @prisma/client drizzle-orm "
    "java.sql org.springframework.data org.springframework.jdbc Microsoft.EntityFrameworkCore "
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


def sections(graph: Graph, routes: list[Route], models: dict[Ref, bool]) -> list[Section]:
    return [
        Section(
            "Module clusters",
            "Files joined by imports that few other files share.",
            3,
            _clusters(graph),
        ),
        Section(
            "Request flows",
            "From a route to a stored model; each step names the next in its code.",
            5,
            _flows(graph, routes, {ref for ref, stored in models.items() if stored}),
        ),
        Section("External integrations", "", 3, _integrations(graph)),
    ]


def _clusters(graph: Graph) -> Iterator[Entry]:
    """Joins files along imports, the most exclusive first. A file that many use joins nothing."""
    main = graph.project.main
    users = {path: graph.outside_tests(graph.dependents[path]) for path in main}
    needs: dict[str, int] = defaultdict(int)
    for found in users.values():
        for user in found:
            needs[user] += 1
    ties = sorted(
        (len(found) * needs[user], user, path)
        for path, found in users.items()
        if len(found) <= 3 and main[path].symbols
        for user in found
        if main[user].symbols and len(found) * needs[user] <= 8
    )
    cluster = {path: [path] for path in main}
    for _, user, path in ties:
        first, second = cluster[user], cluster[path]
        if first is not second and len(first) + len(second) <= LARGEST_CLUSTER:
            first.extend(second)
            cluster.update(dict.fromkeys(second, first))
    for path, members in cluster.items():
        if len(members) > 2 and path == min(members):
            rank = sum(map(graph.file_rank, members))
            yield Entry(f"- {listing(sorted(members), LARGEST_CLUSTER)}", rank)


def _flows(graph: Graph, routes: list[Route], stored: set[Ref]) -> Iterator[Entry]:
    flows: dict[Ref, tuple[Route, list[Ref]]] = {}
    steps: dict[Ref, list[Ref]] = {}
    for route in routes if stored else ():
        handler = route.handler
        if handler and handler.path in graph.project.main and handler not in flows:
            flows[handler] = route, _way_to_storage(graph, handler, stored, steps)
    told: dict[Ref, int] = defaultdict(int)
    for route, way in sorted(flows.values(), key=lambda f: (f[0].method == "GET", -len(f[1]))):
        if way:
            told[way[-1]] += 1
            chain = " → ".join(
                code(ref.name) + (f" ({code(ref.path)})" if ref.path != before.path else "")
                for before, ref in zip([Ref("", ""), *way], way, strict=False)
            )
            text = f"- {code(f'{route.method} {route.path}'.strip())}: {chain}"
            yield Entry(text, len(way) - 10 * told[way[-1]], (route.path,))


def _way_to_storage(
    graph: Graph, handler: Ref, stored: set[Ref], steps: dict[Ref, list[Ref]]
) -> list[Ref]:
    """A chain of functions to a stored model: the one that the route is named after, if any."""
    project = graph.project
    ways = [[handler]]
    seen = {handler}
    ends = []
    for way in ways:
        last = way[-1]
        if last not in steps:
            symbols = project.sources[last.path].symbols
            own = [symbols[last.name]]
            if own[0].kind == "class":
                own += [s for name, s in symbols.items() if name.startswith(last.name + ".")]
            steps[last] = sorted({ref for s in own for ref in graph.used_by(last.path, s)})
        for ref in steps[last]:
            if ref in stored:
                ends.append([*way, ref])
            elif ref not in seen and len(way) < DEEPEST_FLOW and len(seen) < 200:
                seen.add(ref)
                if project.symbol(ref).kind in ("function", "method"):
                    ways.append([*way, ref])
    subject = f"{posixpath.basename(handler.path)} {handler.name} {handler.path}".lower()

    def fitness(way: list[Ref]) -> tuple[bool, int]:
        return way[-1].name.lower() in subject, len({ref.path for ref in way})

    return max(ends, key=fitness, default=[])


def _integrations(graph: Graph) -> Iterator[Entry]:
    users: dict[str, set[str]] = defaultdict(set)
    for path, source in graph.project.main.items():
        for name in source.packages:
            while name and name not in _KIND_OF:
                name = name[: max(name.rfind("."), name.rfind("/"), 0)]
            if name:
                users[name].add(path)
    for name, found in users.items():
        paths = sorted(found, key=lambda path: (-graph.file_rank(path), path))
        where = listing_best(paths, 3)
        yield Entry(f"- {_KIND_OF[name]}: {code(name)}, imported by {where}", len(paths))
