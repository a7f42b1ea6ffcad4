"""What `prompts` writes."""

from urllib.parse import quote

from aspect_ci.pipeline.plan import Plan


def prompt_files(plan: Plan) -> tuple[dict[str, str], int]:
    """Texts by path, and how many of them are prompts."""
    prompts: dict[str, str] = {}
    placed: dict[str, str] = {}
    for request in plan.requests:
        cell = request.cell
        name = f"{cell.repo}/{cell.task}/{cell.arm}"
        if not request.model.agent:
            prompts[f"{name}.md"] = request.prompt.text
            continue
        folder = f"{name}.{quote(cell.model.replace(':', '-'), '')}"
        prompts[f"{folder}/request.md"] = request.prompt.text
        files = plan.briefs[cell].placement.files
        placed |= {f"{folder}/workspace/{path}": text for path, text in files.items()}
    return prompts | placed, len(prompts)
