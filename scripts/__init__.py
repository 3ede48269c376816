"""Launchers: each parses its arguments, calls a protocol and prints."""
