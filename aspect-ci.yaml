# The bundled suites, which `aspect-ci demo` and this repository's own workflows run.
models:
  - anthropic:claude-sonnet-5-6
repos:
  greenfield:
    source: examples/greenfield
    kb: [kb/instructions.md, kb/greenfield/*.md]
    tests: [tests]
    timeout: 120
  brownfield:
    source: examples/brownfield
    kb: [examples/brownfield/AGENTS.md, kb/instructions.md, kb/brownfield/*.md]
    tests: [tests]
    timeout: 120
arms:
  # Controls. Run them with `aspect-ci run --arms baseline kb instructions swapped`.
  instructions:
    kb: [kb/instructions.md]
    optional: true
  swapped:
    kb:
      greenfield: [kb/instructions.md, kb/brownfield/*.md]
      brownfield: [kb/instructions.md, kb/greenfield/*.md]
    optional: true
