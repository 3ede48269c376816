"""Curve25519 keys, and the file that holds a party's secret one."""

import contextlib
import os
import re
from dataclasses import dataclass, field

import tomli_w
import zmq
from zmq.utils import z85

from transport.errors import InputError
from transport.files import FilePath, create_private, read_toml

MAX_FILE_BYTES = 100_000
"""Of a key file or a parties file."""

_PRIME = 2**255 - 19
_OLDEST_LIBZMQ = (4, 3, 3)
"""Before it, any caller could block a CURVE listener without a key (CVE-2020-15166)."""


def _parse_key(text: object, where: str) -> bytes:
    """The 32 bytes of a key written in hex. The error never quotes it: it may be secret."""
    if not isinstance(text, str) or not re.fullmatch(r"[0-9a-fA-F]{64}", text.strip()):
        raise InputError(f"{where} must be 64 hex digits in quotes, as `mpc keygen` wrote it.")
    return bytes.fromhex(text.strip())


def parse_public_key(text: object, where: str) -> bytes:
    """It refuses points of small order, such as a placeholder of zeros: CURVE cannot use them."""
    key = _parse_key(text, where)
    x, z = int.from_bytes(key, "little") % 2**255, 1
    for _ in range(3):  # eight times such a point is the point at infinity (RFC 7748)
        x, z = (x * x - z * z) ** 2, 4 * x * z * (x * x + 486662 * x * z + z * z)
        x, z = x % _PRIME, z % _PRIME
    if z == 0:
        raise InputError(f"{where} is no usable key. Paste the one that `mpc keygen` printed.")
    return key


@dataclass(frozen=True)
class Key:
    """A party's key pair."""

    secret: bytes = field(repr=False)

    def __post_init__(self) -> None:
        _check_libzmq()  # every encrypted link starts from a key

    @classmethod
    def generate(cls) -> "Key":
        return cls(os.urandom(32))

    @classmethod
    def load(cls, path: FilePath) -> "Key":
        content = read_toml(path, MAX_FILE_BYTES)
        if "secret_key" not in content:
            raise InputError(f"{path} is not a key file. Give the file that `mpc keygen` wrote.")
        key = cls(_parse_key(content["secret_key"], f"{path}: secret_key"))
        # Windows keeps permissions elsewhere, and shows every file as readable by all.
        if os.name == "posix" and os.path.isfile(path) and os.stat(path).st_mode & 0o044:
            raise InputError(
                f"Other users of this machine can read the secret key {path}, and so can pose as "
                "this party. Use `chmod 600` on it, and make a new key if it may be known."
            )
        return key

    @property
    def public(self) -> bytes:
        return bytes(z85.decode(zmq.curve_public(z85.encode(self.secret))))

    def save(self, path: FilePath) -> None:
        """Write a new file that only its owner can read. An existing file is never replaced."""
        text = f"# A secret key. Give other parties only the public key:\n# {self.public.hex()}\n"
        text += tomli_w.dumps({"format": 1, "secret_key": self.secret.hex()})
        try:
            _create(path, text)
        except FileExistsError:
            raise InputError(
                f"{path} exists, and a key is never overwritten. Move it, or choose another name."
            ) from None
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def _check_libzmq() -> None:
    if zmq.zmq_version_info() < _OLDEST_LIBZMQ:
        flaw = f"is version {zmq.zmq_version()}, and has known security holes before 4.3.3"
    elif not zmq.has("curve"):
        flaw = "was built without CURVE, so it cannot encrypt"
    else:
        return
    raise InputError(
        f"The libzmq that pyzmq uses here {flaw}. pyzmq's own wheel brings one that works: "
        "pip install --force-reinstall --only-binary pyzmq pyzmq"
    )


def _create(path: FilePath, text: str) -> None:
    descriptor = create_private(path)
    try:
        with open(descriptor, "w", encoding="ascii") as file:
            file.write(text)
            file.flush()
            os.fsync(descriptor)
    except BaseException:
        with contextlib.suppress(OSError):  # half a key would stand in the way of the next try
            os.unlink(path)
        raise
