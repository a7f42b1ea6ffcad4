from pathlib import Path
from typing import Annotated

import typer

from aspect_ci.cli import options as o

_HEADERS = ("Rule", "From", "Probes", "What it says, and its check")


def command(
    config: o.ConfigOption = None,
    repo: o.Repos = None,
    write: Annotated[
        bool, typer.Option("--write", help="Save the reader's rules and probes, for editing.")
    ] = False,
    answers: Annotated[
        Path | None, typer.Option(help="Take the reader's reply from DIR/<repo>/_reader/kb.md.")
    ] = None,
    max_cost: o.MaxCost = None,
) -> None:
    """List the KB's rules with their checks. The reader is asked once for each version."""
    import asyncio

    from aspect_ci.authoring.rule_files import read_rules, save_rules
    from aspect_ci.common.log_text import log_text
    from aspect_ci.pipeline.options import RunOptions
    from aspect_ci.pipeline.plan import Plan, for_recorded, open_suite
    from aspect_ci.report.tables import plain_table

    with open_suite(config, o.selection(repos=repo, arms=["kb"])) as (project, suite):
        suite = for_recorded(suite, answers) if answers else suite
        plan = Plan(project, suite, RunOptions(answers=answers, max_cost=max_cost), ())
        repos, notes = asyncio.run(read_rules(plan))
    rows = [
        [
            f"{found.name}/{rule.id}",
            "you" if rule.written else "reader",
            sum(rule.id in task.rules for task in found.tasks),
            f"{rule.says} [{rule.check_in_words}]",
        ]
        for found in repos
        for rule in found.rules
    ]
    print(plain_table(_HEADERS, rows, wrap_last=70) if rows else "No rule was found.")
    notes += [save_rules(project, found) for found in repos] if write else []
    for note in notes:
        print(log_text(note))
