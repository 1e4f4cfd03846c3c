"""Reading the weights that Transformers and PyTorch save, with NumPy alone."""
