"""Private files on Windows, which ignores modes and gives a file its folder's access list."""

import ctypes
import os
import sys
from ctypes import wintypes

assert sys.platform == "win32"

import msvcrt  # noqa: E402

_OWN_TOKEN, _TOKEN_USER, _SDDL_REVISION = wintypes.HANDLE(-4), 1, 1
_GENERIC_WRITE, _CREATE_NEW, _NORMAL_FILE, _NO_HANDLE = 0x40000000, 1, 0x80, -1

_system = ctypes.WinDLL("kernel32", use_last_error=True)
_access = ctypes.WinDLL("advapi32", use_last_error=True)
_system.CreateFileW.restype = ctypes.c_ssize_t


class _Security(ctypes.Structure):
    _fields_ = (
        ("size", wintypes.DWORD),
        ("descriptor", wintypes.LPVOID),
        ("is_inherited", wintypes.BOOL),
    )


def _check(succeeded: int) -> None:
    if not succeeded:
        raise ctypes.WinError(ctypes.get_last_error())


def _user() -> str:
    """This user's security identifier. The token's answer starts with a pointer to it."""
    answer, size, text = (wintypes.LPVOID * 32)(), wintypes.DWORD(), wintypes.LPWSTR()
    room = ctypes.sizeof(answer)
    _check(_access.GetTokenInformation(_OWN_TOKEN, _TOKEN_USER, answer, room, ctypes.byref(size)))
    _check(_access.ConvertSidToStringSidW(wintypes.LPVOID(answer[0]), ctypes.byref(text)))
    user = str(text.value)
    _system.LocalFree(text)
    return user


def create_private(path: str) -> int:
    """A descriptor of a new file, whose access list takes nothing from its folder (P), and allows
    (A) full access (FA) to this user and to the system (SY)."""
    rules, descriptor = f"D:P(A;;FA;;;{_user()})(A;;FA;;;SY)", wintypes.LPVOID()
    parse = _access.ConvertStringSecurityDescriptorToSecurityDescriptorW
    _check(parse(rules, _SDDL_REVISION, ctypes.byref(descriptor), None))
    try:
        security = ctypes.byref(_Security(ctypes.sizeof(_Security), descriptor, False))
        handle = _system.CreateFileW(
            path, _GENERIC_WRITE, 0, security, _CREATE_NEW, _NORMAL_FILE, None
        )
        _check(handle != _NO_HANDLE)
    finally:
        _system.LocalFree(descriptor)
    return msvcrt.open_osfhandle(handle, os.O_WRONLY | os.O_NOINHERIT)
