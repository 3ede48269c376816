"""Curve25519 keys, and the file that holds a party's secret one."""

import os
import re
from dataclasses import dataclass, field

import zmq
from zmq.utils import z85

from transport.errors import InputError
from transport.files import FilePath, read_toml


def parse_key(text: object, where: str) -> bytes:
    """The 32 bytes of a key written in hex. The error never quotes it: it may be secret."""
    if not isinstance(text, str) or not re.fullmatch(r"[0-9a-fA-F]{64}", text.strip()):
        raise InputError(f"{where} must be 64 hex digits in quotes, as `mpc keygen` wrote it.")
    return bytes.fromhex(text)


@dataclass(frozen=True)
class Key:
    """A party's key pair."""

    secret: bytes = field(repr=False)

    @classmethod
    def generate(cls) -> "Key":
        return cls(os.urandom(32))

    @classmethod
    def load(cls, path: FilePath) -> "Key":
        return cls(parse_key(read_toml(path).get("secret_key"), f"{path}: secret_key"))

    @property
    def public(self) -> bytes:
        return bytes(z85.decode(zmq.curve_public(z85.encode(self.secret))))

    def save(self, path: FilePath) -> None:
        """Write a new file that only its owner can read. An existing file is never replaced."""
        text = (
            "# A secret key. Give other parties only the public key:\n"
            f"# {self.public.hex()}\n"
            f'format = 1\nsecret_key = "{self.secret.hex()}"\n'
        )
        try:
            with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(text)
        except FileExistsError:
            raise InputError(
                f"{path} exists, and a key is never overwritten. Move it, or choose another name."
            ) from None
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from error
