"""Pairs of jets that differ by one emission."""
