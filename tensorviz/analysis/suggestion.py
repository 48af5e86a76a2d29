"""From a sweep's table to a rank and the reason for it."""

import numpy as np
import pandas as pd


def suggest_rank(table: pd.DataFrame, helps: np.ndarray) -> tuple[int, str]:
    """`helps[i, j]` says whether row j beats row i by more than chance. Row 0 is the baseline.

    The rank is the lowest that no higher one beats. In real data, small artefacts often keep the
    error falling, so a sound model at a sharp elbow wins over an unsound one after it.
    """
    held_out = table.heldout_error.notna().all()
    errors = np.maximum((table.heldout_error if held_out else table.error).to_numpy(), 1e-7)
    ranks, what = table["rank"].tolist(), "held-out error" if held_out else "error"
    last = len(ranks) - 1
    pick = next(k for k in range(len(ranks)) if not helps[k + 1, k + 2 :].any() or errors[k] < 1e-6)
    sound = ~table.diverging & ~(table.similarity < 0.9) & ~(table.core_consistency < 50)
    if not helps[0, 1:].any():
        return ranks[0], (
            f"No rank lowers the {what} by more than chance, so the evidence for any component is "
            f"weak. Rank {ranks[0]} is the lowest that was tried."
        )
    gains = -np.diff(np.log(errors))
    elbows = [k for k in range(1, pick) if sound[k] and gains[k - 1] > 5 * gains[k:pick].max()]
    if elbows and (pick == last or not sound[pick]):
        pick = elbows[-1]
        return ranks[pick], (
            f"The {what} drops sharply up to rank {ranks[pick]}, whose model is stable. Higher "
            "ranks gain only a little, as from scatter or other small artefacts."
        )
    if pick == last and errors[pick] >= 1e-6:
        reason = (
            f"The {what} is still falling at rank {ranks[pick]}, the end of the range, so the "
            "evidence is weak. Try higher ranks too."
        )
    else:
        reason = f"Beyond rank {ranks[pick]}, no rank lowers the {what} by more than chance."
        reason += " That is the low end of the range, so try lower ranks too." * (
            pick == 0 < ranks[0] - 1
        )
    steady = [
        k for k in range(pick + 1) if not table.diverging[k] and not table.similarity[k] < 0.8
    ]
    if steady and steady[-1] < pick and (pick == last or table.diverging[pick]):
        fault = "has components that cancel" if table.diverging[pick] else "differs between starts"
        return ranks[steady[-1]], (
            f"The evidence is weak: the {what} favours rank {ranks[pick]}"
            f"{', the end of the range' * (pick == last)}, but that model {fault}. "
            f"Rank {ranks[steady[-1]]} is the highest with a stable one."
        )
    if pick not in steady:
        reason += " The evidence is weak, since the model at this rank is not stable."
    return ranks[pick], reason
