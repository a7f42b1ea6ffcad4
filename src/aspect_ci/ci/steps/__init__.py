"""One module for each step that `aspect-ci ci` runs."""
