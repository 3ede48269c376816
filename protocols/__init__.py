"""Party programs, written on the public API of `mpc` alone."""
