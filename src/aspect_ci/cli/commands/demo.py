from aspect_ci.cli import options as o


def command(
    out: o.Out = o.DEFAULT_OUT, repo: o.Repos = None, tasks: o.Tasks = None, jobs: o.Jobs = None
) -> None:
    """Apply and test recorded answers to the bundled suites. Needs no key."""
    from aspect_ci.cli.output import publish
    from aspect_ci.common.progress import progress_display
    from aspect_ci.common.store import make_output_folder
    from aspect_ci.compare.gates import enforce
    from aspect_ci.pipeline.demo import run_demo
    from aspect_ci.records.suite import Gates

    with progress_display() as progress:
        run = run_demo(o.selection(repos=repo, tasks=tasks), jobs, progress)
    make_output_folder(out)
    publish(run, out)
    enforce(run, Gates(), fail_on_worse=False)
