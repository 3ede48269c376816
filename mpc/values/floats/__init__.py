"""Secret arrays of floats, and the rules by which other numbers become floats."""
