"""The two files that a party connects with: its secret key, and the parties file."""

import contextlib
import os

import tomli_w

from mpc.files.reading import check_entries, read_toml
from mpc.files.writing import MAX_KEY_BYTES, create_private
from mpc.typing import FilePath
from transport.errors import InputError
from transport.keys import Key, parse_key, parse_public_key
from transport.parties import NAME, Address, Parties, Party, RelayUrl

MAX_PARTIES = 64
MAX_PARTIES_BYTES = 100_000


def load_key(path: FilePath) -> Key:
    """The key in a file that only its owner can read."""
    content = read_toml(path, MAX_KEY_BYTES)
    if "secret_key" not in content:
        raise InputError(f"{path} is not a key file. Give the file that `mpc keygen` wrote.")
    key = Key(parse_key(content["secret_key"], f"{path}: secret_key"))
    # Windows keeps permissions elsewhere, and shows every file as readable by all.
    if os.name == "posix" and os.path.isfile(path) and os.stat(path).st_mode & 0o044:
        raise InputError(
            f"Other users of this machine can read the secret key {path}, and so can pose as "
            "this party. Use `chmod 600` on it, and make a new key if it may be known."
        )
    return key


def save_key(key: Key, path: FilePath) -> None:
    """Write a new file that only its owner can read. An existing file is never replaced."""
    text = f"# A secret key. Give other parties only the public key:\n# {key.public.hex()}\n"
    text += tomli_w.dumps({"format": 1, "secret_key": key.secret.hex()})
    try:
        _create(path, text)
    except FileExistsError:
        raise InputError(
            f"{path} exists, and a key is never overwritten. Move it, or choose another name."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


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


def load_parties(path: FilePath) -> Parties:
    """The parties, their keys and their addresses, as all of them have agreed."""
    owners: dict[bytes, str] = {}
    tables = read_toml(path, MAX_PARTIES_BYTES)
    relay = None
    if not isinstance(tables.get("relay", {}), dict):  # a table is a party of that name
        relay = RelayUrl.parse(tables.pop("relay"), f"{path}: relay")
    parties = Parties(os.fspath(path), relay)
    if len(tables) > MAX_PARTIES:
        raise InputError(f"{path} has more than {MAX_PARTIES} parties. List those of one run.")
    for written, table in tables.items():
        name = written.lower()
        if not NAME.fullmatch(name) or not isinstance(table, dict):
            raise InputError(
                f"{path}: {written[:60]!r} is not a party. Each party is a table such as [alice]."
            )
        where = f"{path}: [{written}]"
        if name in parties:
            raise InputError(f"{where} is there twice, in different letter case. Keep one.")
        if "relay" in table:
            raise InputError(f"{where} has an entry `relay`. Move that above the first party.")
        check_entries(table, ("public_key", "address", "bind", "role"), where)
        key = parse_public_key(table.get("public_key"), f"{where} public_key")
        if owners.setdefault(key, name) != name:
            raise InputError(f"{where} has the same key as [{owners[key]}]. Each needs its own.")
        address, bind = (
            Address.parse(table[entry], f"{where} {entry}") if entry in table else None
            for entry in ("address", "bind")
        )
        if bind and not address:
            raise InputError(f"{where} has `bind` but no `address`. Add the address to dial.")
        role = table.get("role", name)
        if not isinstance(role, str) or not NAME.fullmatch(role.strip()):
            raise InputError(f'{where} role must be a party of the protocol, such as "alice".')
        parties[name] = Party(key, address, bind, role.strip().lower())
    return parties
