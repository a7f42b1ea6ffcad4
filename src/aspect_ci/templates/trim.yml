name: aspect-ci trim
on:
  workflow_dispatch:
    inputs:
      preview: {description: Only show the sections and the cost, type: boolean, default: true}
permissions: {contents: read}
jobs:
  trim:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false, fetch-depth: 0}
      - uses: your_org/aspect-ci/actions/setup@v0
      - run: exec "$RUNNER_TEMP/aspect-ci-command" trim ${PREVIEW:+--preview} --out "$RUNNER_TEMP/trim"
        env:
          PREVIEW: ${{ inputs.preview && 'yes' || '' }}
          ASPECT_CI_EQUIP: "true"
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - if: "!inputs.preview"
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with: {name: aspect-ci-trim, path: "${{ runner.temp }}/trim"}
