"""What a launcher script needs: the options of a run, progress, and clean errors."""

from mpc.cli.errors import Command
from mpc.cli.flags import with_flags
from mpc.cli.launcher import Launcher, party_options
from mpc.cli.progress import progress_display
from mpc.files import printable

__all__ = ["Command", "Launcher", "party_options", "printable", "progress_display", "with_flags"]
