"""The median of two companies' salaries together.

python examples/median.py --input alice=[52000,61000,48000] --input bob=[75000,58000]
"""

import mpc


@mpc.protocol("alice", "bob")
def median(s: mpc.Session, salaries: list[int]) -> float:
    """Both learn the two numbers of salaries, and the median."""
    ordered = mpc.sort(mpc.concatenate(s.inputs(salaries, mpc.UInt(32))))
    middle = ordered[[(len(ordered) - 1) // 2, len(ordered) // 2]]
    return float(s.reveal(middle.sum()) / 2)


mpc.main(median)
