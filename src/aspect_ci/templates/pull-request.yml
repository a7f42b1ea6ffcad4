name: aspect-ci
on: pull_request
concurrency: ${{ github.workflow }}-${{ github.ref }}
permissions: {contents: read, pull-requests: write}
jobs:
  aspect-ci:
    uses: your_org/aspect-ci/.github/workflows/service.yml@v0
    secrets:
      ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
