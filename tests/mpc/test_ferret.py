"""Silent OT: the correlation across batches, its traffic, and what must never be handed out."""

import collections

import numpy as np
import pytest

import mpc
from mpc.ot import ferret
from mpc.primitives.blocks import add_where
from tests import modes
from tests.support import as_protocol

WAN = {"network": "wan"}


@pytest.fixture
def small_batches(monkeypatch):
    modes.small_batches(monkeypatch)


def transfer(sender, counts, runner=mpc.run_local):
    """Chosen and random OTs in turn. Gives the cost, Δ, both parties' keys and the choices."""

    def program(s):
        ots, rng = s._pair().context.backend._ots, np.random.default_rng(0)
        keys, choices = [], []
        for turn, count in enumerate(counts):
            if s.me == sender:
                keys.append((ots.sender.random if turn % 2 else ots.sender.correlated)(count))
            elif turn % 2:
                for kept, each in zip((choices, keys), ots.receiver.random(count), strict=True):
                    kept.append(each)
            else:
                choices.append(rng.integers(0, 2, count, np.uint8))
                keys.append(ots.receiver.correlated(choices[-1]))
        return np.concatenate(keys), ots.sender.delta if s.me == sender else np.concatenate(choices)

    run = runner(as_protocol(program), options=WAN)
    (zeros, delta), (keys, choices) = run[sender], run["bob" if sender == "alice" else "alice"]
    assert add_where(zeros.copy(), choices, delta).tobytes() == keys.tobytes()
    return run.cost, zeros, choices


def counted(cost):
    return cost.bytes, cost.rounds, cost.ots


@pytest.mark.parametrize("sender", ["alice", "bob"])
@pytest.mark.parametrize("kernel", [None, "numpy"])
@pytest.mark.slow
def test_keys_are_correlated_across_batches(small_batches, monkeypatch, sender, kernel):
    monkeypatch.setenv("MPC_KERNEL", kernel or "")
    counts = [0, 100, 150, 0, 1, 63, 64, 2000, 1, 40_000, 7000, 0, 0, 5]
    cost, zeros, choices = transfer(sender, counts)
    assert len(set(zeros.tolist())) == len(zeros)
    assert abs(choices.mean() - 0.5) < 0.02
    assert counted(cost) == counted(transfer(sender, counts, mpc.simulate)[0])


def test_the_seeds_of_a_batch_are_never_handed_out(small_batches, monkeypatch):
    seeds, codes = [], []

    class Code(ferret._Code):
        def __init__(self, seed, secrets):
            seeds.extend(secrets.ravel().tolist())
            codes.append(seed)
            super().__init__(seed, secrets)

    class Batch(ferret._Batch):
        def __init__(self, parameters, level_keys, *rest):
            seeds.extend(level_keys.tolist())
            super().__init__(parameters, level_keys, *rest)

    monkeypatch.setattr(ferret, "_Code", Code)
    monkeypatch.setattr(ferret, "_Batch", Batch)
    keys = [transfer(sender, [0, 35_000])[1] for sender in ("alice", "alice", "bob")]
    assert len(set(seeds)) > 3 * 9 * 512
    assert max(collections.Counter(seeds).values()) == 2  # a choice of 0 gives the sender's key
    assert not set(seeds) & set(np.concatenate(keys).tolist())
    assert 2 * len(set(codes)) == len(codes)  # each at both parties, and in no other batch or run


def test_a_secret_meets_each_row_of_its_code_once_and_no_more_rows_than_one_batch_has(
    small_batches, monkeypatch
):
    rows, kernel = collections.defaultdict(list), type(mpc.kernel.current())
    encode = kernel.encode

    def watched(self, cipher, first, secrets, out):
        rows[secrets.tobytes()] += range(first, first + out.shape[1])
        encode(self, cipher, first, secrets, out)

    monkeypatch.setattr(kernel, "encode", watched)
    transfer("alice", [0, 60_000])
    assert all(each == list(range(len(each))) for each in rows.values())
    lengths = collections.Counter(map(len, rows.values()))
    assert max(lengths) == 52 << 7 and lengths[52 << 7] == 2 * 3


@pytest.mark.parametrize(
    ("ours", "published"), [(ferret.FIRST, (850, 2**16, 10)), (ferret.LATER, (1900, 2**19, 13))]
)
@pytest.mark.counts
def test_the_real_parameters_are_harder_than_their_source(ours, published):
    trees, secret, depth = published
    rows = ours.trees << ours.depth
    assert ours.secret == secret and rows <= trees << depth and ours.depth < depth
    # The rows whose ten taps all lie in a part of the secret are enough to solve for that part.
    unknowns = secret * (secret / rows) ** (1 / 9)
    assert -unknowns * np.log2(1 - 2.0**-ours.depth) > 128, "tries until none of them is noisy"


def test_the_real_parameters_give_random_choices_at_the_cost_foreseen():
    counts = [100_000, 300_000, 200_000]
    cost, _, choices = transfer("alice", counts)
    assert abs(choices[100_000:400_000].mean() - 0.5) < 0.005
    assert counted(cost) == counted(transfer("alice", counts, mpc.simulate)[0])


@pytest.mark.counts
def test_the_network_is_an_option():
    with pytest.raises(mpc.InputError, match="lan or wan"):
        mpc.run_local(as_protocol(lambda s: None), options={"network": "5g"})
    assert mpc.simulate(as_protocol(lambda s: s.network), options=WAN)["bob"] == "wan"
    assert mpc.run_local(as_protocol(lambda s: s.network))["bob"] == "lan"
