"""`s.map`: independent parts of a protocol, each in a session of its own, run by workers."""
