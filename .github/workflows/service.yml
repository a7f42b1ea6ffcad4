# The model key, the target's code and the write token each have a job of their own.
name: aspect-ci service

on:
  workflow_call:
    inputs:
      config:
        description: The suite's config. Default is aspect-ci.yaml.
        type: string
      base:
        description: The commit to compare with. Default is the pull request's base.
        type: string
      pr:
        description: With `commit`, the number of a pull request that a maintainer has reviewed.
        type: string
      commit:
        description: The full id of the reviewed commit. Only KB and template text comes from it.
        type: string
      nightly:
        description: Run baseline against kb with fresh answers, and add the result to history.
        type: boolean
        default: false
      max-cost:
        description: Dollars for this run. Default is the config's max_cost.
        type: string
      fail-on:
        description: The verdict that fails the check, `worse` or `never`.
        type: string
        default: worse
      batch:
        description: Use the providers' batch APIs, which cost half and can take hours.
        type: boolean
        default: false
      full:
        description: Run every task, whatever the edit concerns.
        type: boolean
        default: false
      shards:
        description: The most test jobs, up to 256. Default is as many as save time, up to 20.
        type: string
      runs-on:
        description: The label of a Linux runner.
        type: string
        default: ubuntu-24.04
    secrets:
      ANTHROPIC_API_KEY: {required: false}
      OPENAI_API_KEY: {required: false}
      MODEL_ENV:
        description: Further variables for model calls, as NAME=value lines.
        required: false
      GIT_TOKEN:
        description: A token that reads private sources.
        required: false
    outputs:
      verdict:
        description: better, worse, equivalent, inconclusive, unchanged or not_run.
        value: ${{ jobs.report.outputs.verdict }}
      net-tests:
        description: The change in tests fixed minus tests broken. Empty if nothing was scored.
        value: ${{ jobs.report.outputs.net-tests }}
      regressions:
        description: The number of new regressions.
        value: ${{ jobs.report.outputs.regressions }}
      cost:
        description: Dollars that this run paid. Empty if unknown.
        value: ${{ jobs.report.outputs.cost }}

jobs:
  ask:
    runs-on: ${{ inputs.runs-on }}
    permissions: {contents: read}
    outputs:
      id: ${{ steps.ask.outputs.id }}
      plan: ${{ steps.ask.outputs.plan }}
      artifact: ${{ steps.ask.outputs.artifact }}
      answers-path: ${{ steps.plan.outputs.answers-path }}
      answers-prefix: ${{ steps.plan.outputs.answers-prefix }}
      next: ${{ steps.ask.outputs.next }}
      shards: ${{ steps.ask.outputs.shards }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false, fetch-depth: 2}
      - uses: $/actions/setup
      - name: Plan
        id: plan
        run: exec "$RUNNER_TEMP/aspect-ci-command" ci plan
        env:
          GITHUB_TOKEN: ${{ github.token }}
          ASPECT_CI_GIT_TOKEN: ${{ secrets.GIT_TOKEN }}
          ASPECT_CI_INPUT_SERVICE: "true"
          ASPECT_CI_INPUT_CONFIG: ${{ inputs.config }}
          ASPECT_CI_INPUT_BASE: ${{ inputs.base }}
          ASPECT_CI_INPUT_PR: ${{ inputs.pr }}
          ASPECT_CI_INPUT_COMMIT: ${{ inputs.commit }}
          ASPECT_CI_INPUT_NIGHTLY: ${{ inputs.nightly }}
          ASPECT_CI_INPUT_MAX_COST: ${{ inputs.max-cost }}
          ASPECT_CI_INPUT_FAIL_ON: ${{ inputs.fail-on }}
          ASPECT_CI_INPUT_BATCH: ${{ inputs.batch }}
          ASPECT_CI_INPUT_FULL: ${{ inputs.full }}
          ASPECT_CI_INPUT_SHARDS: ${{ inputs.shards }}
      - name: Restore the nightly run's answers
        if: steps.plan.outputs.work == 'true'
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/aspect-ci/nightly
          key: ${{ steps.plan.outputs.suite }}-nightly-
          restore-keys: ${{ steps.plan.outputs.suite }}-nightly-
      - name: Restore this branch's answers
        if: steps.plan.outputs.work == 'true' && steps.plan.outputs.answers-path != 'nightly'
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/aspect-ci/cache/answers
          key: ${{ steps.plan.outputs.answers-key }}
          restore-keys: ${{ steps.plan.outputs.answers-prefix }}
      - name: Restore test outcomes
        if: steps.plan.outputs.work == 'true'
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/aspect-ci/cache/outcomes
          key: ${{ steps.plan.outputs.suite }}-outcomes-
          restore-keys: ${{ steps.plan.outputs.suite }}-outcomes-
      - name: Ask
        id: ask
        timeout-minutes: 330 # leaves the job time to keep what was paid for
        run: exec "$RUNNER_TEMP/aspect-ci-command" ci ask
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          ASPECT_CI_MODEL_ENV: ${{ secrets.MODEL_ENV }}
      - name: Save answers
        if: always() && steps.ask.outputs.asked == 'true'
        uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/aspect-ci/${{ steps.plan.outputs.answers-path }}
          key: ${{ steps.plan.outputs.answers-key }}
      - if: steps.ask.outputs.artifact != ''
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ steps.ask.outputs.artifact }}
          path: ${{ runner.temp }}/aspect-ci/plan
          compression-level: 0
          retention-days: 3

  # Tasks that no stored run vouches for are tried before their answers are paid for.
  try:
    needs: ask
    if: needs.ask.outputs.next == 'try'
    runs-on: ${{ inputs.runs-on }}
    permissions: {contents: read}
    cache-mode: none
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.ask.outputs.shards) }}
    env:
      ASPECT_CI_PLAN: ${{ needs.ask.outputs.plan }}
      ASPECT_CI_SHARD: ${{ matrix.shard }}
    steps:
      - uses: $/actions/setup
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        continue-on-error: true # if it has expired, aspect-ci says what to do
        with:
          name: ${{ needs.ask.outputs.artifact }}
          path: ${{ runner.temp }}/aspect-ci/plan
      - name: Try the tasks
        run: exec "$RUNNER_TEMP/aspect-ci-command" ci try
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: aspect-ci-${{ needs.ask.outputs.id }}-tried-${{ matrix.shard }}
          path: ${{ runner.temp }}/aspect-ci/results
          overwrite: true
          retention-days: 3

  answer:
    needs: [ask, try]
    runs-on: ${{ inputs.runs-on }}
    permissions: {contents: read}
    outputs:
      plan: ${{ steps.answer.outputs.plan }}
      artifact: ${{ steps.answer.outputs.artifact }}
      next: ${{ steps.answer.outputs.next }}
      shards: ${{ steps.answer.outputs.shards }}
    steps:
      - uses: $/actions/setup
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        continue-on-error: true # if it has expired, aspect-ci says what to do
        with:
          name: ${{ needs.ask.outputs.artifact }}
          path: ${{ runner.temp }}/aspect-ci/plan
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: aspect-ci-${{ needs.ask.outputs.id }}-tried-*
          path: ${{ runner.temp }}/aspect-ci/results
      - name: Restore what an earlier attempt paid for
        if: github.run_attempt != '1'
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/aspect-ci/${{ needs.ask.outputs.answers-path }}
          key: ${{ needs.ask.outputs.answers-prefix }}
          restore-keys: ${{ needs.ask.outputs.answers-prefix }}
      - name: Answer
        id: answer
        timeout-minutes: 330 # leaves the job time to keep what was paid for
        run: exec "$RUNNER_TEMP/aspect-ci-command" ci answer
        env:
          ASPECT_CI_PLAN: ${{ needs.ask.outputs.plan }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          ASPECT_CI_MODEL_ENV: ${{ secrets.MODEL_ENV }}
      - name: Save answers
        if: always() && steps.answer.outputs.answers-key != ''
        uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/aspect-ci/${{ steps.answer.outputs.answers-path }}
          key: ${{ steps.answer.outputs.answers-key }}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ steps.answer.outputs.artifact }}
          path: ${{ runner.temp }}/aspect-ci/plan
          compression-level: 0
          overwrite: true
          retention-days: 3

  test:
    needs: [ask, answer]
    if: "!cancelled() && (needs.answer.result == 'success' && needs.answer.outputs.next || needs.ask.outputs.next) == 'test'"
    runs-on: ${{ inputs.runs-on }}
    permissions: {contents: read}
    cache-mode: none
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.answer.result == 'success' && needs.answer.outputs.shards || needs.ask.outputs.shards) }}
    env:
      ASPECT_CI_PLAN: ${{ needs.answer.result == 'success' && needs.answer.outputs.plan || needs.ask.outputs.plan }}
      ASPECT_CI_SHARD: ${{ matrix.shard }}
    steps:
      - uses: $/actions/setup
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        continue-on-error: true # if it has expired, aspect-ci says what to do
        with:
          name: ${{ needs.answer.result == 'success' && needs.answer.outputs.artifact || needs.ask.outputs.artifact }}
          path: ${{ runner.temp }}/aspect-ci/plan
      - name: Test
        run: exec "$RUNNER_TEMP/aspect-ci-command" ci test
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: aspect-ci-${{ needs.ask.outputs.id }}-result-${{ matrix.shard }}
          path: ${{ runner.temp }}/aspect-ci/results
          overwrite: true
          retention-days: 3

  # In place of `test`, for agents and repair turns. The key stays outside their sandbox.
  agents:
    needs: ask
    if: needs.ask.outputs.next == 'agents'
    runs-on: ${{ inputs.runs-on }}
    permissions: {contents: read}
    cache-mode: none
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.ask.outputs.shards) }}
    env:
      ASPECT_CI_PLAN: ${{ needs.ask.outputs.plan }}
      ASPECT_CI_SHARD: ${{ matrix.shard }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false, fetch-depth: 2}
      - uses: $/actions/setup
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        continue-on-error: true # if it has expired, aspect-ci says what to do
        with:
          name: ${{ needs.ask.outputs.artifact }}
          path: ${{ runner.temp }}/aspect-ci/plan
      - name: Fetch the answers that an earlier attempt paid for
        if: github.run_attempt != '1'
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: aspect-ci-${{ needs.ask.outputs.id }}-result-${{ matrix.shard }}
          path: ${{ runner.temp }}/aspect-ci/results
      - name: Prepare for agents
        run: exec "$RUNNER_TEMP/aspect-ci-command" ci prepare
      - name: Agents
        id: agents
        timeout-minutes: 330 # leaves the job time to keep what was paid for
        run: exec "$RUNNER_TEMP/aspect-ci-command" ci agents
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          ASPECT_CI_MODEL_ENV: ${{ secrets.MODEL_ENV }}
      - if: always() && steps.agents.outcome != 'skipped'
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: aspect-ci-${{ needs.ask.outputs.id }}-result-${{ matrix.shard }}
          path: ${{ runner.temp }}/aspect-ci/results
          overwrite: true
          retention-days: 3

  # It has the caller's permissions, which differ between pull requests and nightly runs. It is
  # never skipped, since GitHub would count that as a pass of a required check.
  report:
    needs: [ask, answer, test, agents]
    if: always()
    runs-on: ${{ inputs.runs-on }}
    outputs:
      verdict: ${{ steps.report.outputs.verdict }}
      net-tests: ${{ steps.report.outputs.net-tests }}
      regressions: ${{ steps.report.outputs.regressions }}
      cost: ${{ steps.report.outputs.cost }}
    steps:
      - uses: $/actions/setup
      - if: needs.ask.result == 'success' && needs.ask.outputs.artifact != ''
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        continue-on-error: true # if it has expired, aspect-ci says what to do
        with:
          name: ${{ needs.answer.result == 'success' && needs.answer.outputs.artifact || needs.ask.outputs.artifact }}
          path: ${{ runner.temp }}/aspect-ci/plan
      - if: needs.ask.result == 'success' && needs.ask.outputs.next != 'report'
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: aspect-ci-${{ needs.ask.outputs.id }}-result-*
          path: ${{ runner.temp }}/aspect-ci/results
      - name: Report
        id: report
        run: exec "$RUNNER_TEMP/aspect-ci-command" ci report
        env:
          GITHUB_TOKEN: ${{ github.token }}
          ASPECT_CI_PLAN: ${{ needs.ask.result == 'success' && (needs.answer.result == 'success' && needs.answer.outputs.plan || needs.ask.outputs.plan) || '' }}
      - name: Save the agents' answers
        if: always() && steps.report.outputs.answers-key != ''
        uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/aspect-ci/${{ steps.report.outputs.answers-path }}
          key: ${{ steps.report.outputs.answers-key }}
      - name: Save test outcomes
        if: always() && steps.report.outputs.outcomes-key != ''
        uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/aspect-ci/cache/outcomes
          key: ${{ steps.report.outputs.outcomes-key }}
      - name: Upload the run
        if: always() && steps.report.outputs.artifact != ''
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ steps.report.outputs.artifact }}
          path: ${{ steps.report.outputs.run }}
          overwrite: true
