"""A git repository with nothing in it, driven as `Shop` is."""

from support.shop import Shop


class Bare(Shop):
    def __init__(self, folder, envs):
        self.folder = folder
        self.root, self.cache, self.out = folder / "shop", folder / "cache", folder / "out"
        self.cache.mkdir()
        self.root.mkdir()
        (self.cache / "envs").symlink_to(envs)
        self.config = {"samples": 1, "repos": {"shop": {"source": "."}}}
        self.git("init", "-q", "-b", "main")

    def append(self, files, message):
        """Commits these additions to the ends of files."""
        old = {
            name: (self.root / name).read_text() if (self.root / name).exists() else ""
            for name in files
        }
        return self.commit({name: old[name] + text for name, text in files.items()}, message)

    def merge(self, branch, message):
        self.git("merge", "-q", "--no-ff", "-m", message, branch)
        return self.git("rev-parse", "HEAD")
