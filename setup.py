"""What pyproject.toml cannot say: the optional C kernel, and the private name of scripts/."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from glob import glob
from pathlib import Path

from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError

SCRIPTS = "_twoparty_scripts"


class BuildOnWindows(build_ext):
    """Microsoft's compiler lacks the kernel's vector types, so this calls CC, GCC or Clang."""

    def build_extension(self, ext):
        found = os.environ.get("CC") or next(filter(shutil.which, ["gcc", "clang"]), "")
        if not (compiler := [word.strip('"') for word in shlex.split(found, posix=False)]):
            raise CompileError("there is no GCC or Clang, so the NumPy kernel will be used")
        output = Path(self.get_ext_fullpath(ext.name))
        output.parent.mkdir(parents=True, exist_ok=True)
        python = Path(sys.base_prefix, "libs", f"python{sysconfig.get_config_var('VERSION')}.lib")
        flags = [*ext.extra_compile_args, "-DMS_WIN64", f"-I{sysconfig.get_path('include')}"]
        try:
            if b"clang" not in subprocess.check_output([*compiler, "--version"]):
                # GCC does not align Windows' stack for the wide vectors that it puts there.
                flags.append("-Wa,-muse-unaligned-vector-move")
            subprocess.check_call(
                [*compiler, "-shared", *flags, *ext.sources, python, "-o", output]
            )
        except (OSError, subprocess.CalledProcessError) as error:
            raise CompileError(f"{error}. The NumPy kernel will be used") from error


setup(
    cmdclass={"build_ext": BuildOnWindows} if sys.platform == "win32" else {},
    packages=[
        *find_packages(include=["transport*", "mpc*", "protocols*"]),
        SCRIPTS,
        *(f"{SCRIPTS}.{name}" for name in find_packages("scripts")),
    ],
    package_dir={SCRIPTS: "scripts"},
    package_data={"": ["py.typed", "*.pyi", "*.html"]},
    ext_modules=[
        Extension(
            "mpc.kernel._native",
            ["mpc/kernel/native.c"],
            depends=glob("mpc/kernel/*.h"),
            extra_compile_args=["-O3"],
            optional=True,  # without a compiler, the NumPy reference takes over
        )
    ],
)
