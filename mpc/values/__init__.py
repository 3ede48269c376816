"""What a protocol computes on: secret arrays, additive shares, and their functions."""
