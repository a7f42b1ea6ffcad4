from aspect_ci.cli import options as o


def command(config: o.ConfigOption = None, repo: o.Repos = None, tasks: o.Tasks = None) -> None:
    """List the tasks."""
    from aspect_ci.report.tables import plain_table
    from aspect_ci.suite import chosen_tasks, open_project, read_task

    project = open_project(config)
    rows = []
    for name, files in chosen_tasks(project, o.selection(repos=repo, tasks=tasks)).items():
        for task_id, file in files.items():
            task = read_task(project, file)
            title = task.name or task.description.strip().partition("\n")[0]
            rows.append([name, task_id, task.difficulty, ", ".join(task.tags), title[:70]])
    print(plain_table(["Repo", "Task", "Difficulty", "Tags", "Name"], rows))
