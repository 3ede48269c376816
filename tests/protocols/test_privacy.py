"""Right outputs do not show privacy. Each check here also fails on a leaky variant."""

import itertools
import threading
from collections import defaultdict
from unittest import mock

import numpy as np
import pytest

import mpc
from mpc import kernel
from mpc.primitives.hashing import Domain, Hash
from mpc.sharing import triples
from mpc.testing import Leak, check_leaks, record_views
from protocols.id3 import load_rows, train
from protocols.schema import Rows
from protocols.schema.draft import draft_schema
from protocols.xlnx import xlnx
from tests import modes
from tests.support import ROOT, as_protocol, is_uniform

FILES = [ROOT / "examples" / f"tennis-{name}.csv" for name in ("alice", "bob")]


@pytest.fixture(scope="module")
def tennis():
    schema = draft_schema(FILES, "Play Tennis").schema
    alice, bob = (load_rows(path, schema) for path in FILES)
    return {"alice": alice, "bob": bob, "public": {"schema": schema}}


def repeated(rows, times):
    return Rows.of(rows.declared, [rows[each.name].repeat(times) for each in rows.declared])


@mpc.protocol("alice", "bob")
def leaky_train(s, rows, *, schema):
    s.exchange(np.zeros(len(rows)))
    return train(s, rows, schema=schema)


def repeated_payloads(protocol, tennis):
    """Messages that are long enough not to repeat by chance, and that two runs share. A party's
    half of a revealed index has only the index's few random bits, however long its type is."""
    runs = [record_views(protocol, **tennis)["alice"] for _ in range(2)]
    first, second = (
        {each.digest for each in view if each.size >= 8 and not each.step.startswith("reveal")}
        for view in runs
    )
    assert len(first) > 100
    return first & second


def fixed_payloads(protocol, tennis):
    """Messages of any length that are the same in 40 runs. One random bit is so at 2⁻³⁹."""
    runs = (record_views(protocol, **tennis)["alice"] for _ in range(40))
    return set.intersection(
        *(
            {(i, each.step, each.digest) for i, each in enumerate(view) if each.size}
            for view in runs
        )
    )


@pytest.mark.slow
def test_two_runs_differ_in_every_payload(tennis):
    assert not repeated_payloads(train, tennis)
    assert repeated_payloads(leaky_train, tennis)


@pytest.mark.slow
def test_every_message_varies_between_runs(tennis):
    assert not fixed_payloads(train, tennis)
    assert fixed_payloads(leaky_train, tennis)


@pytest.mark.parametrize("party", ["alice", "bob"])
@pytest.mark.slow
def test_other_rows_with_the_same_tree_look_the_same(tennis, party):
    other = "bob" if party == "alice" else "alice"
    rows = tennis[other]
    more = repeated(
        rows,
        [2 if i == 2 else 1 for i in range(len(rows))]
        if other == "alice"
        else [1, 1, 1, 1, 2, 1, 1],
    )
    cases = [{party: tennis[party], other: each} for each in (rows, more)]
    check_leaks(train, cases, party=party, public=tennis["public"])
    with pytest.raises(Leak, match="plain message"):
        check_leaks(leaky_train, cases, party=party, public=tennis["public"])


@pytest.mark.parametrize(
    ("method", "bound", "count"), [("fast", 100, 2000), ("fast", 2**21, 2000), ("taylor", 100, 160)]
)
@pytest.mark.parametrize("addend", [0, 7])
@pytest.mark.slow
def test_shares_of_a_fixed_input_are_uniform(method, bound, count, addend):
    def program(s):
        terms = xlnx(s, [addend] * count, bound, method=method, error=1e-3)
        noise = s.shares(mpc.Random().integers(2**20, count), modulus=terms.modulus)
        return [is_uniform(each.local, terms.modulus) for each in (terms, noise)]

    assert mpc.run_local(as_protocol(program)).results == {
        "alice": [True, False],
        "bob": [True, False],
    }


def tweaks_used(tennis, monkeypatch, network):
    """Each party's ranges of tweaks, as the kernel itself gets them. The two keys of one OT share
    their tweaks, as they must, and so does a tree that is grown again from the same first level."""
    used, chosen = defaultdict(dict), kernel.current()

    def note(tweak, domain, count, inputs=None):
        if count:
            use = (domain, tweak, inputs or object())
            used[threading.current_thread().name][use] = ((domain << 64) + tweak, count)

    class Watched(type(chosen)):
        def pads(self, cipher, keys, offset, tweak, domain, out):
            if not offset.view(np.uint8).any():
                note(tweak, domain, len(out) * -(-out.shape[1] // 16))
            super().pads(cipher, keys, offset, tweak, domain, out)

        def run_gates(self, cipher, gates, wires, delta, tables, tweak, domain):
            note(tweak, domain, 2 * wires.shape[1] * int((gates[:, 0] == 1).sum()))
            super().run_gates(cipher, gates, wires, delta, tables, tweak, domain)

        def grow(self, cipher, root, paths, sums, tweak, domain, out):
            for tree, first_level in enumerate(sums[:, 0].tolist()):
                note(tweak + tree * out.shape[1], domain, out.shape[1], first_level)
            super().grow(cipher, root, paths, sums, tweak, domain, out)

    watched = object.__new__(Watched)
    vars(watched).update(vars(chosen))
    with monkeypatch.context() as patch:
        patch.setattr(kernel, "current", lambda: watched)
        mpc.run_local(train, **tennis, options={"network": network})
    assert len(used) == 2
    return [sorted(ranges.values()) for ranges in used.values()]


def domains_with_overlaps(ranges):
    return {b >> 64 for (a, count), (b, _) in itertools.pairwise(ranges) if a + count > b}


@pytest.mark.counts
@pytest.mark.parametrize("network", ["lan", "wan"])
@pytest.mark.slow
def test_no_tweak_repeats(tennis, monkeypatch, network):
    """On wan, Ferret starts early, and some circuits run on Boolean shares."""
    domains = {Domain.GATES, Domain.GARBLER_SENDS, Domain.EVALUATOR_SENDS}
    if network == "wan":
        modes.small_batches(monkeypatch)
        modes.mixed(monkeypatch)
        domains = set(Domain)
    make = mock.Mock(wraps=triples.make)
    monkeypatch.setattr(triples, "make", make)
    for ranges in tweaks_used(tennis, monkeypatch, network):
        assert {start >> 64 for start, _ in ranges} == domains
        assert not domains_with_overlaps(ranges)
    assert make.called == (network == "wan")
    monkeypatch.setattr(Hash, "_reserve", lambda self, count: 0)
    for ranges in tweaks_used(tennis, monkeypatch, network):
        assert domains_with_overlaps(ranges) == domains
