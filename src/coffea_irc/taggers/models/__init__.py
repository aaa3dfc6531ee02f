"""From inputs to raw outputs: one module for each type of model."""
