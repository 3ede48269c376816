"""A second-price auction between two brokers, each with the sealed bids of its own clients.

python examples/auction.py --input alice=[120,90,300] --input bob=[250,40]
"""

import mpc


@mpc.protocol("alice", "bob")
def auction(s: mpc.Session, bids: list[int]) -> dict[str, object]:
    """Both learn the number of bids, the winner and the price. The winning bid stays secret."""
    alice, bob = s.inputs(bids, mpc.UInt(32))
    offers = mpc.concatenate([alice, bob])
    best = offers.argmax()
    price = mpc.where(best == range(len(offers)), 0, offers).max()
    index, paid = s.reveal((best, price))
    broker, client = ("alice", index) if index < len(alice) else ("bob", index - len(alice))
    return {"broker": broker, "client": client, "price": paid}


mpc.main(auction)
