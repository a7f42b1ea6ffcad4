name: aspect-ci
description: Measures whether a change to AGENTS.md, a knowledge base or a prompt template helps.
branding: {icon: bar-chart-2, color: blue}

inputs:
  anthropic-api-key:
    description: The key for Anthropic's models.
  openai-api-key:
    description: The key for OpenAI's models.
  model-env:
    description: Further variables for model calls, as NAME=value lines.
  git-token:
    description: A token that reads private sources.
  github-token:
    description: Reads this repository and writes the comment.
    default: ${{ github.token }}
  config:
    description: The suite's config. Default is aspect-ci.yaml.
  base:
    description: The commit to compare with. Default is the pull request's base.
  pr:
    description: With `commit`, the number of a pull request that a maintainer has reviewed.
  commit:
    description: The full id of the reviewed commit. Only KB and template text comes from it.
  nightly:
    description: Run baseline against kb with fresh answers, and add the result to history.
    default: "false"
  max-cost:
    description: Dollars for this run. Default is the config's max_cost.
  fail-on:
    description: The verdict that fails the step, `worse` or `never`.
    default: worse
  batch:
    description: Use the providers' batch APIs, which cost half and can take hours.
    default: "false"
  full:
    description: Run every task, whatever the edit concerns.
    default: "false"

outputs:
  verdict:
    description: better, worse, equivalent, inconclusive, unchanged or not_run.
    value: ${{ steps.report.outputs.verdict }}
  net-tests:
    description: The change in tests fixed minus tests broken. Empty if nothing was scored.
    value: ${{ steps.report.outputs.net-tests }}
  regressions:
    description: The number of new regressions.
    value: ${{ steps.report.outputs.regressions }}
  cost:
    description: Dollars that this run paid. Empty if unknown.
    value: ${{ steps.report.outputs.cost }}
  run:
    description: The folder with run.json, report.md and report.html. Empty if nothing ran.
    value: ${{ steps.report.outputs.run }}

# The key, the target's code and the token each have steps of their own. An empty variable hides one
# that the job has set.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with: {python-version: "3.12", update-environment: false}
    - name: Install
      run: bash "$GITHUB_ACTION_PATH/actions/setup/install.sh"
      shell: bash
      env:
        ASPECT_CI_PYTHON: ${{ steps.python.outputs.python-path }}

    - name: Plan
      id: plan
      run: exec "$RUNNER_TEMP/aspect-ci-command" ci plan
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.github-token }}
        ANTHROPIC_API_KEY: ""
        OPENAI_API_KEY: ""
        ASPECT_CI_GIT_TOKEN: ${{ inputs.git-token }}
        ASPECT_CI_INPUT_CONFIG: ${{ inputs.config }}
        ASPECT_CI_INPUT_BASE: ${{ inputs.base }}
        ASPECT_CI_INPUT_PR: ${{ inputs.pr }}
        ASPECT_CI_INPUT_COMMIT: ${{ inputs.commit }}
        ASPECT_CI_INPUT_NIGHTLY: ${{ inputs.nightly }}
        ASPECT_CI_INPUT_MAX_COST: ${{ inputs.max-cost }}
        ASPECT_CI_INPUT_FAIL_ON: ${{ inputs.fail-on }}
        ASPECT_CI_INPUT_BATCH: ${{ inputs.batch }}
        ASPECT_CI_INPUT_FULL: ${{ inputs.full }}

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
      if: steps.plan.outputs.work == 'true'
      run: exec "$RUNNER_TEMP/aspect-ci-command" ci ask
      shell: bash
      env:
        ANTHROPIC_API_KEY: ${{ inputs.anthropic-api-key || env.ANTHROPIC_API_KEY }}
        OPENAI_API_KEY: ${{ inputs.openai-api-key || env.OPENAI_API_KEY }}
        ASPECT_CI_MODEL_ENV: ${{ inputs.model-env }}
        GITHUB_TOKEN: ""
    - name: Try the tasks
      if: steps.ask.outputs.next == 'try'
      run: exec "$RUNNER_TEMP/aspect-ci-command" ci try
      shell: bash
      env: {ANTHROPIC_API_KEY: "", OPENAI_API_KEY: "", GITHUB_TOKEN: ""}
    - name: Answer
      id: answer
      if: steps.ask.outputs.next == 'try'
      run: exec "$RUNNER_TEMP/aspect-ci-command" ci answer
      shell: bash
      env:
        ANTHROPIC_API_KEY: ${{ inputs.anthropic-api-key || env.ANTHROPIC_API_KEY }}
        OPENAI_API_KEY: ${{ inputs.openai-api-key || env.OPENAI_API_KEY }}
        ASPECT_CI_MODEL_ENV: ${{ inputs.model-env }}
        GITHUB_TOKEN: ""
    - name: Save answers
      if: always() && steps.ask.outputs.asked == 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/aspect-ci/${{ steps.plan.outputs.answers-path }}
        key: ${{ steps.plan.outputs.answers-key }}

    - name: Test
      if: (steps.answer.outputs.next || steps.ask.outputs.next) == 'test'
      run: exec "$RUNNER_TEMP/aspect-ci-command" ci test
      shell: bash
      env: {ANTHROPIC_API_KEY: "", OPENAI_API_KEY: "", GITHUB_TOKEN: ""}

    - name: Prepare for agents
      if: steps.ask.outputs.next == 'agents'
      run: exec "$RUNNER_TEMP/aspect-ci-command" ci prepare
      shell: bash
      env: {ANTHROPIC_API_KEY: "", OPENAI_API_KEY: "", GITHUB_TOKEN: ""}
    - name: Agents
      if: steps.ask.outputs.next == 'agents'
      run: exec "$RUNNER_TEMP/aspect-ci-command" ci agents
      shell: bash
      env:
        ANTHROPIC_API_KEY: ${{ inputs.anthropic-api-key || env.ANTHROPIC_API_KEY }}
        OPENAI_API_KEY: ${{ inputs.openai-api-key || env.OPENAI_API_KEY }}
        ASPECT_CI_MODEL_ENV: ${{ inputs.model-env }}
        GITHUB_TOKEN: ""
    - name: Save the agents' answers
      if: always() && steps.ask.outputs.next == 'agents'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/aspect-ci/${{ steps.plan.outputs.answers-path }}
        key: ${{ steps.plan.outputs.answers-key }}

    - name: Report
      id: report
      run: exec "$RUNNER_TEMP/aspect-ci-command" ci report
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.github-token }}
        ANTHROPIC_API_KEY: ""
        OPENAI_API_KEY: ""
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
