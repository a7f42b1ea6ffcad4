"""Basics that every package may use: errors, git, the cache, logs and the roles of files."""
