"""`aspect-ci trim`: which sections of a KB earn their tokens. It never gates."""
