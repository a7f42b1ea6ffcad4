"""The frozen records that stages hand to each other, and those that are stored."""
