"""`python launch.py MODULE` runs a module of this folder under a name that no target uses."""

import importlib
import importlib.util
import os
import sys

PACKAGE = "_aspect_ci_inside"

if __name__ == "__main__":
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    spec = importlib.util.spec_from_file_location(PACKAGE, os.path.join(folder, "__init__.py"))
    assert spec is not None
    sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
    importlib.import_module(f"{PACKAGE}.{sys.argv[1]}").main()
