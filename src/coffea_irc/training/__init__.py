"""Training image networks, in plain Keras 3."""
