"""The same work as jtool's, written for NumPy, PyTorch and PyTorch Geometric."""
