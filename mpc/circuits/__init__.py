"""Boolean circuits: building, arithmetic and files. No cryptography."""
