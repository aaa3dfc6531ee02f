"""Simulated jets: making them, and the ones that come with the package."""
