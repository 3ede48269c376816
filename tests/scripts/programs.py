"""Protocols that the tests of the launchers run."""

import ctypes
import os
import sys
import time
import warnings
from pathlib import Path

import numpy as np

import mpc
from mpc.cli.progress import _PATIENCE


def announce(s):
    s.exchange(None)
    sys.stderr.write(f"{s.me} runs as process {os.getpid()}.\n")
    sys.stderr.flush()


@mpc.protocol("alice", "bob")
def total(s, value=1):
    a, b = s.inputs(value, mpc.UInt(16))
    return s.reveal(a + b)


@mpc.protocol("alice", "bob")
def network(s):
    return s.network


@mpc.protocol("alice", "bob")
def until_told(s, *, megabytes=0):
    """Keeps the link busy until the file go.in exists."""
    announce(s)
    while True:
        s.progress("Waiting for \x1b[31m[/the] file", 1, 4)
        if s.me == "alice":
            s.send(np.zeros(megabytes << 20, np.uint8))
        else:
            s.receive()
        is_told = os.path.exists("go.in")
        if s.exchange(is_told) and is_told:
            return "done"
        time.sleep(0.01)


@mpc.protocol("alice", "bob")
def alone(s, seconds=0):
    """Stays in one C call that holds the GIL, as the worst local computation would."""
    announce(s)
    ctypes.PyDLL(None).sleep(seconds)
    s.exchange(np.zeros(40 << 20, np.uint8))  # so the peer has filled the window meanwhile
    return s.exchange(s.me)


@mpc.protocol("alice", "bob")
def faulty(s, secret=None):
    announce(s)
    return s.exchange({None: 0}[secret])


@mpc.protocol("alice", "bob")
def products(s, step):
    """Garbles more than a window of tables, in three stages."""
    sums = []
    for stage in range(3):
        a, b = s.inputs(np.arange(300) * step + stage, mpc.UInt(32))
        sums.append(int(s.reveal(a * b).sum()))
    return sums


@mpc.protocol("alice", "bob")
def careful(s):
    warnings.warn("Take care.", RuntimeWarning, stacklevel=1)


@mpc.protocol("alice", "bob")
def late_progress(s):
    """Reports progress when the run is old enough for a terminal to get bars."""
    time.sleep(_PATIENCE)
    s.progress("Late", 1, 2)


def _squares(s, shard):
    x, last_words = shard
    squares = x * x
    if last_words and not os.path.exists(last_words):
        Path(last_words).write_text(os.readlink("/proc/self/ns/net"))
        os._exit(9)
    return squares.sum()


@mpc.protocol("alice", "bob")
def in_shards(s, last_words=None):
    """The sum of the squares below 3,000, by way of random values that kept shards must fit. A
    worker of the party that names a file writes its network there, and dies."""
    x = mpc.shuffle(s.shares(np.arange(3000) * (s.me == "bob")))
    mask = s.random(mpc.UInt(8), 3000).to_shares()
    shards = [((x + mask)[rows], last_words) for rows in mpc.shards(3000, 1000)]
    rest = s.checkpoint(lambda _, x, mask: ((2 * x + mask) * mask).sum(), x, mask)
    return s.reveal(sum(s.map(_squares, shards)) - rest)
