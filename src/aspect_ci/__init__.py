"""Measures whether a change to a knowledge base or prompt template helps a model do real tasks."""

__version__ = "0.1.0"
