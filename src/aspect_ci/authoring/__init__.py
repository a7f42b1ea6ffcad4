"""What writes a suite: `init`, `mine`, `validate` and the Aspect-Bench importer."""
