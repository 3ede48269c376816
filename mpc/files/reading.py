"""Reading users' text files: their encoding, and the TOML that people write by hand."""

import codecs
import itertools
import logging
import re
import tomllib
import unicodedata
from collections.abc import Collection, Iterator
from typing import Any, BinaryIO

from mpc.typing import FilePath
from transport.errors import InputError

MAX_TOML_BYTES = 4_000_000
SAMPLE_BYTES = 64_000_000

# In UTF-16, a line end's byte before one of DC to DF is no line end, but half of an emoji.
_WHOLE_LINES = re.compile(rb".*[\r\n](?=[^\xdc-\xdf])", re.DOTALL)

# It would warn, of an empty file, that some characters could not be decoded.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)

_STRING_OR_COMMENT = re.compile(
    r'"""(?:[^"\\]|\\[\s\S]|"(?!""))*+"{0,5}|"(?:[^"\\\n]|\\.)*+"?'
    r"|'''(?:[^']|'(?!''))*+'{0,5}|'[^'\n]*+'?|#.*"
)
_LONG_KEY = re.compile(r"(?:\.[\w \t-]++){8}")


def decode(data: bytes, source: FilePath) -> str:
    """The text in `data`: UTF-16 after its byte-order mark, UTF-8 if it is valid, else cp1252."""
    return _text_and_encoding(data, source)[0]


def decode_stream(file: BinaryIO, source: FilePath) -> Iterator[str]:
    """A file's text in pieces. The lines of its first 64 MB decide the encoding of all of it."""
    data = file.read(SAMPLE_BYTES)
    end = len(data)
    if end == SAMPLE_BYTES and (lines := _WHOLE_LINES.match(data)):
        end = lines.end() // 2 * 2  # UTF-16 has two bytes a unit, in either order.
    text, encoding = _text_and_encoding(data[:end], source)
    data = data[end:]
    yield text
    del text
    pieces = itertools.chain([data], iter(lambda: file.read(SAMPLE_BYTES // 8), b""))
    try:
        yield from codecs.iterdecode(pieces, encoding)
    except UnicodeDecodeError:
        raise InputError(
            f"{source} is {encoding} in its first {SAMPLE_BYTES:,} bytes, but not further on. "
            "Save all of it as UTF-8."
        ) from None


def _text_and_encoding(data: bytes, source: FilePath) -> tuple[str, str]:
    from bs4.dammit import UnicodeDammit

    # Any bytes are latin-1, so listing it keeps the library from guessing at other encodings.
    found = UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"])
    if found.original_encoding == "latin-1":
        raise InputError(
            f"{source} is not text in UTF-8, UTF-16 or cp1252. Save it as UTF-8, or for a table "
            "name its --encoding."
        )
    return str(found.unicode_markup), str(found.original_encoding)


def read_text(path: FilePath, limit: int) -> str:
    """The text of a file of at most `limit` bytes."""
    try:
        with open(path, "rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > limit:
        raise InputError(f"{path} is larger than the limit of {limit:,} bytes for such a file.")
    return decode(data, path)


def read_toml(path: FilePath, limit: int = MAX_TOML_BYTES, newest: int = 1) -> dict[str, Any]:
    """A TOML file of a format up to `newest`, without its `format` entry."""
    return parse_toml(read_text(path, limit), path, newest)


def parse_toml(text: str, path: FilePath, newest: int = 1) -> dict[str, Any]:
    """As `read_toml`, for the text of the file at `path`."""
    try:
        # tomllib's time and memory grow with the square of a dotted key's length.
        if _LONG_KEY.search(_STRING_OR_COMMENT.sub("s", text)):
            raise RecursionError
        content = tomllib.loads(text)
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}.{_culprit(text, error)}") from error
    except RecursionError:
        raise InputError(f"{path} is nested too deeply.") from None
    check_format(content.pop("format", 1), path, newest)
    return content


def _culprit(text: str, error: ValueError) -> str:
    """Name the character at a TOML error, if it is one that e-mail or a word processor puts in."""
    if place := re.search(r"line (\d+), column (\d+)\)$", str(error)):
        found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if found == "`" or not found.isascii():
            name = unicodedata.name(found, "special character").lower()
            return f" The character there is {found!r} ({name}): remove it, or type a plain one."
    return ""


def check_format(version: object, source: FilePath, newest: int = 1) -> None:
    """Refuse a file of any format but 1 to `newest`."""
    known = " or ".join(map(str, range(1, newest + 1)))
    if type(version) is not int or version.bit_length() > 32:
        raise InputError(f"{source}: `format` must be the number {known}.")
    if not 1 <= version <= newest:
        raise InputError(
            f"{source} has format {version}, and this twoparty reads format {known}. "
            "Upgrade twoparty."
        )


def check_entries(table: Collection[str], allowed: Collection[str], where: str) -> None:
    """Refuse an entry that is not `allowed`, since a misspelt one would be ignored silently."""
    for entry in table:
        if entry not in allowed:
            raise InputError(
                f"{where} has an unknown entry {entry[:60]!r}. It may have: {', '.join(allowed)}."
            )
