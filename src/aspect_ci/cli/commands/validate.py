from typing import Annotated

import typer

from aspect_ci.cli import options as o

_HEADERS = ("Task", "Verdict", "Untouched pass/fail/skip", "Targets", "Hunks noticed", "Findings")


def command(
    config: o.ConfigOption = None,
    repo: o.Repos = None,
    tasks: o.Tasks = None,
    repeats: Annotated[int, typer.Option(min=1, help="Further runs that have to agree.")] = 2,
    hunks: Annotated[bool, typer.Option(help="Drop each hunk of a solution in turn.")] = True,
    jobs: o.Jobs = None,
    no_sandbox: o.NoSandbox = False,
) -> None:
    """Prove each task and written rule sound, without a model."""
    import asyncio
    from collections import Counter

    from aspect_ci.authoring.rule_files import prove_rule
    from aspect_ci.authoring.validate import Proof, prove_all
    from aspect_ci.common.errors import CheckFailed
    from aspect_ci.common.log_text import log_text
    from aspect_ci.common.progress import progress_display
    from aspect_ci.common.scratch import scratch_folder
    from aspect_ci.pipeline.options import RunOptions
    from aspect_ci.pipeline.untouched import tester_for
    from aspect_ci.report.tables import plain_table
    from aspect_ci.suite import load_suite, open_project
    from aspect_ci.suite.load import no_tasks

    project = open_project(config)
    with scratch_folder(project.cache) as scratch, progress_display() as progress:
        suite = load_suite(project, o.selection(repos=repo, tasks=tasks), scratch)
        for found in suite.repos:
            if not found.tasks and not found.rules:
                raise no_tasks(project, found.name)

        async def prove() -> tuple[list[Proof], list[tuple[str, str, str]]]:
            options = RunOptions(sandbox=not no_sandbox, jobs=jobs)
            async with tester_for(project, scratch, options) as tester:
                proofs = await prove_all(tester, suite, project.cache, repeats, hunks, progress)
                return proofs, [
                    (f"{found.name}/{rule.id}", *await prove_rule(tester, found, rule))
                    for found in suite.repos
                    for rule in found.rules
                ]

        proofs, rules = asyncio.run(prove())
    rows = [
        [
            proof.task.label,
            proof.verdict,
            "/".join(map(str, proof.untouched)),
            len(proof.targets),
            f"{proof.hunks - len(proof.unnoticed)}/{proof.hunks}" if proof.hunks else "",
            " ".join(proof.findings),
        ]
        for proof in proofs
    ]
    print(plain_table(_HEADERS, rows, wrap_last=60))
    for note in dict.fromkeys(note for proof in proofs for note in proof.blind_spots):
        print(f"\n{log_text(note)}")
    counts = Counter(proof.verdict for proof in proofs)
    print(f"\n{counts['sound']} sound, {counts['unproven']} unproven, {counts['unsound']} unsound.")
    if counts["unproven"]:
        print("An unproven task has no solution.patch, so nothing shows that it can be passed.")
    if rules:
        print(f"\n{plain_table(('Rule', 'Verdict', 'Findings'), rules, wrap_last=60)}")
    if counts["unsound"]:
        raise CheckFailed("Mend or remove the unsound tasks.")
    if any(verdict == "unsound" for _, verdict, _ in rules):
        raise CheckFailed("Mend or remove the unsound rules.")
