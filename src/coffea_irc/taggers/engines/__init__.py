"""What runs a model: the sparse kernels and TensorFlow. Each is imported only when it is used."""
