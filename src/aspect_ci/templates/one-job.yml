on: pull_request
permissions: {contents: read, pull-requests: write}
jobs:
  aspect-ci:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: your_org/aspect-ci@v0
        with: {anthropic-api-key: "${{ secrets.ANTHROPIC_API_KEY }}"}
