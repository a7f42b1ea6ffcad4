"""Installs an npm project with the package manager that its lock file is for."""

import posixpath
import re

from aspect_ci.sandbox.recipe.folder import Folder, Recipe

# Jest writes no JUnit itself. The reporter goes beside the project's packages, and changes none.
JEST_JUNIT = [
    "/bin/sh",
    "-ec",
    "node -e 'require.resolve(\"jest-junit\")' 2>/dev/null || { "
    "unset npm_config_before; "
    'npm install --prefix "$VIRTUAL_ENV" --ignore-scripts jest-junit@16.0.0; '
    'mkdir -p node_modules; ln -s "$VIRTUAL_ENV/node_modules/jest-junit" node_modules/; }',
]
# These would build one commit's source into an environment that other commits share.
_NO_BUILD = ["npm", "pkg", "delete", "scripts.prepare", "scripts.prepublish", "--workspaces=false"]
# By the lock file's version. Their early releases can't download anything under Node 20.
_PNPM = {"5": "pnpm@7", "6": "pnpm@8"}
_SETTINGS = re.compile(
    r"(^|/)((yarn|bun)\.lockb?|\.(npm|yarn)rc(\.yml)?|npm-shrinkwrap\.json|"
    r"pnpm-(lock|workspace)\.yaml|patches/.*\.patch)$"
)
_FOR_INSTALL = re.compile(
    r"\w*[dD]ependencies\w*|name|bin|overrides|resolutions|workspaces|pnpm|packageManager"
)


def _command(folder: Folder) -> list[str]:
    def declared(manager: str, lock: str) -> str:
        package = folder.json(posixpath.join(posixpath.dirname(lock), "package.json"))
        found = re.match(rf"{manager}@\d[\d.]*", str(package.get("packageManager")))
        return found[0] if found else ""

    frozen = ["install", "--frozen-lockfile"]
    if lock := folder.here_or_above("pnpm-lock.yaml"):
        version = re.search(r"lockfileVersion:\W*(\d+)|$", folder.text(lock))
        old = _PNPM.get(version[1] if version else "")
        return ["npx", "--yes", old or declared("pnpm", lock) or "pnpm@9", *frozen]
    if lock := folder.here_or_above("yarn.lock"):
        if "__metadata:" not in folder.text(lock):
            return ["npx", "--yes", "yarn@1", *frozen, "--ignore-engines"]
        yarn = (declared("yarn", lock) or "yarn@4").replace("yarn", "@yarnpkg/cli-dist")
        return ["env", "YARN_NODE_LINKER=node-modules", "npx", "--yes", "-p", yarn, "yarn"]
    if folder.here_or_above("bun.lock") or folder.here_or_above("bun.lockb"):
        return ["npx", "--yes", "bun@1", *frozen]
    locked = any(map(folder.here_or_above, ("package-lock.json", "npm-shrinkwrap.json")))
    # In one of a workspace's packages, npm would leave out the tools that the root lists.
    return ["npm", "ci" if locked else "install", "--include-workspace-root"]


def recipe(folder: Folder) -> Recipe:
    inputs: dict[str, object] = {}
    for path, blob in folder.tree.blobs.items():
        name, local = posixpath.basename(path), posixpath.relpath(path, folder.workdir)
        if _SETTINGS.search(path):
            inputs[path] = blob
        elif local == "package.json":
            package = folder.json(local)
            inputs[path] = {key: package[key] for key in package if _FOR_INSTALL.fullmatch(key)}
        elif local == "package-lock.json":  # which repeats the project's own version
            packages = folder.json(local).get("packages")
            inputs[path] = {**packages, "": None} if packages else blob
        elif name in ("package.json", "package-lock.json"):
            inputs[path] = blob
    command = _command(folder)
    month = folder.month if command[:2] == ["npm", "install"] else ""
    return Recipe([_NO_BUILD, command], inputs=[inputs], month=month)
