name: aspect-ci
on: pull_request
concurrency: ${{ github.workflow }}-${{ github.ref }}
permissions: {contents: read, pull-requests: write}
jobs:
  aspect-ci:
    uses: $/.github/workflows/service.yml
    secrets:
      ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
