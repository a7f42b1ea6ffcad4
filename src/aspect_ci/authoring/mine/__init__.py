"""Makes tasks from a repo's commits: sifts them, proves them, and words them fairly."""
