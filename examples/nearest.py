"""Bob's point gets the label of the nearest of alice's points.

python examples/nearest.py --input 'alice={"points": [[0, 0], [5, 5]], "labels": [7, 9]}' \
    --input 'bob={"query": [4, 3.5]}'
"""

from typing import Any

import mpc

COORDINATE = mpc.Fixed(20, 8)


@mpc.protocol("alice", "bob")
def nearest(s: mpc.Session, own: dict[str, Any]) -> Any:
    """Bob learns one label and the number of points. Alice learns nothing."""
    points = s.input(own.get("points"), COORDINATE, owner="alice")
    labels = s.input(own.get("labels"), mpc.UInt(16), owner="alice", shape=len(points))
    query = s.input(own.get("query"), COORDINATE, owner="bob", shape=points.shape[1])
    gaps = points.to_shares() - query.to_shares()
    return s.reveal(labels[(gaps * gaps).sum(axis=1).argmin()], to="bob")


mpc.main(nearest)
