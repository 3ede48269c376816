"""Users' files.

reading     text in any usual encoding, and TOML
writing     whole or not at all
streams     pipes and open files, which are written into
parties     the key file and the parties file
windows     private files on Windows
"""

from mpc.files.reading import (
    check_entries,
    check_format,
    decode,
    decode_stream,
    parse_toml,
    read_text,
    read_toml,
)
from mpc.files.writing import check_writable, is_same, printable, replacing, write_text
from mpc.typing import FilePath

__all__ = [
    "FilePath",
    "check_entries",
    "check_format",
    "check_writable",
    "decode",
    "decode_stream",
    "is_same",
    "parse_toml",
    "printable",
    "read_text",
    "read_toml",
    "replacing",
    "write_text",
]
