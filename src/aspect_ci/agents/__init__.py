"""Coding agents: what each is started with, the KB that it finds, and its relay to the model."""
