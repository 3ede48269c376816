import mpc


@mpc.protocol("alice", "bob")
def alice_is_richer(s: mpc.Session, wealth: int) -> bool:
    alice, bob = s.inputs(wealth, mpc.UInt(64))
    return bool(s.reveal(alice > bob))


mpc.main(alice_is_richer)
