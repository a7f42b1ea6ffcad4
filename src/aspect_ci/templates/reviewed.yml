name: aspect-ci reviewed
on:
  workflow_dispatch:
    inputs:
      pr: {description: The pull request's number, required: true}
      commit: {description: The full id of the commit that you reviewed, required: true}
permissions: {contents: read, pull-requests: write}
jobs:
  aspect-ci:
    uses: your_org/aspect-ci/.github/workflows/service.yml@v0
    with:
      pr: ${{ inputs.pr }}
      commit: ${{ inputs.commit }}
    secrets:
      ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
      OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
