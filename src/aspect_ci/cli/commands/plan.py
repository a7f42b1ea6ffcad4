from aspect_ci.cli import options as o


def command(
    config: o.ConfigOption = None,
    base: o.Base = None,
    repo: o.Repos = None,
    tasks: o.Tasks = None,
    arms: o.Arms = None,
    model: o.Models = None,
    provider: o.ProviderOption = None,
    samples: o.Samples = None,
    max_cost: o.MaxCost = None,
    full: o.Full = False,
    fresh: o.Fresh = False,
    batch: o.Batch = False,
) -> None:
    """Show a run's cells, stored answers, cost and detectable effect. Calls no model."""
    import asyncio

    from aspect_ci.common.log_text import log_text
    from aspect_ci.history.branch import fetched_history
    from aspect_ci.pipeline.forecast import forecast, preview
    from aspect_ci.pipeline.options import RunOptions
    from aspect_ci.pipeline.plan import make_plan, open_suite

    selection = o.selection(base, repo, tasks, arms, model, provider, samples, full)
    options = RunOptions(max_cost=max_cost, fresh=fresh, batch=batch)
    with open_suite(config, selection) as (project, suite):
        plan = make_plan(project, suite, options)
        if plan.suite.repos:
            plan = asyncio.run(preview(plan, fetched_history(project, suite)))
        print(log_text(forecast(plan)))
