"""The parts of `mpc bench`."""
