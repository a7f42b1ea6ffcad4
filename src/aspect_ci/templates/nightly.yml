name: aspect-ci nightly
on:
  schedule: [{cron: "17 3 * * *"}]
  workflow_dispatch:
permissions: {}
jobs:
  aspect-ci:
    uses: your_org/aspect-ci/.github/workflows/service.yml@v0
    permissions: {contents: write, issues: write}
    with:
      nightly: true
    secrets:
      ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
