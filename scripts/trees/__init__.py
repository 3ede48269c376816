"""What `mpc id3` and `mpc boost` share."""
