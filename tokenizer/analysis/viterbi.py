"""The steadiest good reading of a row of scores, for chords, keys and feels alike."""

from __future__ import annotations

import numpy as np


def steady_path(scores: np.ndarray, change_costs: np.ndarray | float) -> np.ndarray:
    """The state at each step that maximises the sum of `scores` (steps, states) less a cost for each change.

    `change_costs[step]` is paid for entering a new state at that step. Ties go to staying, then to the lower state.
    """
    steps = len(scores)
    costs = np.broadcast_to(change_costs, steps).tolist()
    totals = scores.astype(np.float64)
    leaders, floors = [0] * steps, [0.0] * steps
    for step in range(1, steps):
        before = totals[step - 1]
        leaders[step] = leader = int(before.argmax())
        floors[step] = floor = before[leader] - costs[step]
        totals[step] += np.maximum(before, floor)
    path = [int(totals[-1].argmax())]
    for step in range(steps - 1, 0, -1):
        path.append(path[-1] if totals[step - 1, path[-1]] >= floors[step] else leaders[step])
    return np.array(path[::-1])
