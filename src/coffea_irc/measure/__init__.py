"""Scores to histograms, and histograms to numbers."""
