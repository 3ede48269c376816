"""The `mpc` command, whose party starts to connect only once the other is ready to.

A short --timeout also limits how long a peer may take to appear. On a busy machine one party can
take seconds longer than the other to start and to read its table.

    python together.py FOLDER WORDS...     both parties name the same empty folder
"""

import os
import sys
import time
from pathlib import Path

from _twoparty_scripts.main import main

from transport.network import Network


def connect_together(folder):
    connect = Network.__enter__

    def wait_and_connect(network):
        (folder / str(os.getpid())).touch()
        while len(list(folder.iterdir())) < 2:
            time.sleep(0.005)
        return connect(network)

    Network.__enter__ = wait_and_connect


if __name__ == "__main__":
    connect_together(Path(sys.argv.pop(1)))
    main(prog_name="mpc")
