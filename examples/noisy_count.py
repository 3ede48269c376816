"""How many of both parties' people are 65 or older, with noise that hides any one of them.

python examples/noisy_count.py --input alice=[70,34,81] --input bob=[66,20] --set epsilon=0.5
"""

from typing import Any

import numpy as np

import mpc


@mpc.protocol("alice", "bob")
def noisy_count(s: mpc.Session, ages: list[int], *, epsilon: float = 1.0) -> Any:
    """One person changes the count by at most 1, so the result is epsilon-differentially private,
    also towards the other party. Neither learns how many people the other has."""
    count = s.shares(np.count_nonzero(np.array(ages) >= 65))
    return s.reveal(s.noised(count, 1 / epsilon), random=True)


mpc.main(noisy_count)
