"""What `prompts` writes."""

from urllib.parse import quote

from aspect_ci.pipeline.work import Work


def prompt_files(work: Work) -> tuple[dict[str, str], int]:
    """Texts by path, and how many of them are prompts."""
    models = work.suite.models
    templated = not models or not all(model.agent for model in models)
    prompts = {
        f"{repo}/{task}/{arm}.md": prompt.text
        for (repo, task), arms in work.prompts.items()
        for arm, prompt in arms.items()
        if templated
    }
    placed: dict[str, str] = {}
    for request in work.requests:
        if request.model.agent and (cell := request.cell).sample == 1:
            folder = f"{cell.repo}/{cell.task}/{cell.arm}.{quote(cell.model.replace(':', '-'), '')}"
            prompts[f"{folder}/request.md"] = request.prompt.text
            files = work.briefs[cell].placement.files
            placed |= {f"{folder}/workspace/{path}": text for path, text in files.items()}
    return prompts | placed, len(prompts)
