#!/usr/bin/env bash
# Installs aspect-ci from this copy of its repository and its hashed requirements, with the Python
# in $ASPECT_CI_PYTHON. The only thing that later steps see is $RUNNER_TEMP/aspect-ci-command.
set -euo pipefail
if [ "$(uname)" != Linux ]; then
  echo "::error::aspect-ci needs a Linux runner, for its sandbox."
  exit 2
fi
unset PYTHONPATH PYTHONHOME
# setup-python's builds look for their library in one fixed place. The sandbox passes on no
# LD_LIBRARY_PATH that could name another.
if ! env -u LD_LIBRARY_PATH "$ASPECT_CI_PYTHON" -I -c ''; then
  echo "::error::$ASPECT_CI_PYTHON does not start. On a runner of your own or in a container," \
    "set AGENT_TOOLSDIRECTORY=/opt/hostedtoolcache, and let the runner write there."
  exit 2
fi
# Away from the checkout, whose uv.toml or pyproject.toml would steer the installer.
cd "$(dirname "$0")/../.."
locked=requirements/runtime.txt
content=$({ echo "$ASPECT_CI_PYTHON"; find src pyproject.toml "$locked" -type f -print0 |
  sort -z | xargs -0 sha256sum; } | sha256sum)
home="$RUNNER_TOOL_CACHE/aspect-ci/${content:0:16}"
mkdir -p "$(dirname "$home")"
exec 9>"$home.lock"
flock 9
if [ ! -e "$home/complete" ]; then
  "$ASPECT_CI_PYTHON" -I -m venv --clear --without-pip "$home"
  sed -n '/^uv==/,/[^\\]$/p' "$locked" >"$home/uv.txt"
  "$ASPECT_CI_PYTHON" -I -m pip --python "$home" install --quiet --disable-pip-version-check \
    --require-hashes -r "$home/uv.txt"
  install=("$home/bin/uv" pip install --quiet --python "$home" --no-deps)
  "${install[@]}" --require-hashes -r "$locked"
  "${install[@]}" --no-build-isolation .
  touch "$home/complete"
fi
# The wrapper keeps the job's own PYTHONPATH, and the checkout, out of aspect-ci's imports.
printf '#!/usr/bin/env bash\nexec %q -I -m aspect_ci "$@"\n' "$home/bin/python" \
  >"$RUNNER_TEMP/aspect-ci-command"
chmod +x "$RUNNER_TEMP/aspect-ci-command"
