"""Builds environments and runs untrusted code in them. It knows nothing of scores."""
