"""Looks at a repository, tries its tests, and drafts the files that set aspect-ci up in it."""
