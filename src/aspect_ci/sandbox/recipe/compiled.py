"""Fetches the dependencies of a Go, Cargo or Maven project, whose tests then build it offline.

Go and Cargo also compile those dependencies, so that a cell compiles only the repo's own code.
None of that code is kept, as an environment is shared by commits.
"""

from aspect_ci.sandbox.recipe.folder import Folder, Recipe

_GO_FETCH = "[ -d vendor ] || go mod download"
# Testing a package that only imports the libraries compiles and vets them as `go test` will.
_GO_COMPILE = r"""
mkdir aspect_ci_libraries
{ echo 'package libraries'
  go list -e -test -f '{{join .Imports "\n"}}' $(go list -m -f '{{.Path}}/...') |
    grep -vE ' |internal|^C$' | sort -u | xargs -r go list -e -f \
    '{{if or .Standard (and .Module (not .Module.Main))}}import _ "{{.ImportPath}}"{{end}}'
} > aspect_ci_libraries/libraries_test.go
GOCACHE="$PACKAGES/go-build" go test aspect_ci_libraries/libraries_test.go || true
rm -rf aspect_ci_libraries "$PACKAGES/go-build/trim.txt"
"""
_CARGO_FETCH = """
mkdir -p "$CARGO_HOME"
cargo vendor --respect-source-config "$PACKAGES/crates" > "$PACKAGES/config.toml"
mv "$PACKAGES/config.toml" "$CARGO_HOME"
"""
_CARGO_COMPILE = """
export CARGO_TARGET_DIR="$PACKAGES/target"
cargo --config "$CARGO_HOME/config.toml" test --offline --workspace --no-run || true
own=$(cargo tree --offline --workspace --depth 0 --prefix none | awk 'NF { print "-p", $1 }')
cargo clean --offline $own || rm -rf "$CARGO_TARGET_DIR"
"""
# Surefire fetches its provider only once it has a test to run, so the tests are run.
_MAVEN_FETCH = """
mvn --batch-mode --no-transfer-progress test -Dmaven.test.failure.ignore -Dsurefire.timeout=120
find . -name pom.xml -execdir rm -rf target ';' || true
"""
_RECIPES = {
    "go": ((_GO_FETCH, _GO_COMPILE), r"go\.(mod|sum|work|work\.sum)"),
    "rust": (
        (_CARGO_FETCH, _CARGO_COMPILE),
        r"Cargo\.(toml|lock)|rust-toolchain(\.toml)?|\.cargo/config(\.toml)?",
    ),
    "java": ((_MAVEN_FETCH,), r"pom\.xml|\.mvn/[^/]+"),
}
MANIFESTS = {"go": ("go.mod", "go.work"), "rust": ("Cargo.toml",), "java": ("pom.xml",)}


def recipe(folder: Folder, language: str) -> Recipe:
    scripts, manifests = _RECIPES[language]
    commands = [["/bin/sh", "-ec", script.strip()] for script in scripts]
    return Recipe(commands, inputs=[folder.blobs_named(manifests)], fetch_only=True)
