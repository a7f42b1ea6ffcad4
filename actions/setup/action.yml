name: Install aspect-ci
description: Installs the commit of aspect-ci that holds this action. The reusable workflow uses it.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with: {python-version: "3.12", update-environment: false}
    - run: bash "$GITHUB_ACTION_PATH/install.sh"
      shell: bash
      env:
        ASPECT_CI_PYTHON: ${{ steps.python.outputs.python-path }}
