"""Scripts that turn a test runner's output into JUnit XML. They run in the repo's own Python."""
