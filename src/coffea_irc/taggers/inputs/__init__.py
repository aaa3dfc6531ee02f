"""From jets to what a model takes."""
