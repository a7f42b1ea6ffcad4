- id: aspect-ci-kb
  name: Update the knowledge base
  description: Regenerates the KB. Give the folder and --out in args.
  entry: aspect-ci kb
  language: python
  pass_filenames: false
  always_run: true
- id: aspect-ci-kb-check
  name: Check the knowledge base
  description: Fails when the KB is stale, and changes nothing.
  entry: aspect-ci kb --check
  language: python
  pass_filenames: false
  always_run: true
