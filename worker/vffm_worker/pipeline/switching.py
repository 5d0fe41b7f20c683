"""The switches of a whole batch at once, if its texts teach no asset anything new.

Only a row whose texts differ from those of its asset's last row needs a look.
"""

from itertools import repeat

import numpy as np

from vffm_worker.formats.samples import Floats, Ints, Samples, numbered, pad
from vffm_worker.pipeline import modes
from vffm_worker.pipeline.assets import Assets, Placing


def settled(samples: Samples, numbers: Ints, assets: Assets) -> tuple[Placing, Floats] | None:
    """None, having changed nothing, if any row must go through admission."""
    texts, text_of = numbered(list(map(samples.modes.get, range(len(samples)), repeat(()))))
    order = np.argsort(numbers, kind="stable")
    differs = np.append(True, (np.diff(numbers[order]) != 0) | (np.diff(text_of[order]) != 0))
    firsts = order[differs]
    pairs = zip(numbers[firsts].tolist(), text_of[firsts].tolist(), strict=True)
    looks = [(assets.at[number], texts[index]) for number, index in pairs]
    found = [modes.settled(asset.modes, own, asset.columns) for asset, own in looks]
    if len(known := [each for each in found if each is not None]) < len(found):
        return None
    layouts, layout_of = numbered([columns for columns, _ in known])
    look_of = np.empty(len(numbers), np.int64)
    look_of[order] = differs.cumsum() - 1
    if not (placing := Placing(assets, numbers, [*layouts], layout_of[look_of])).fits():
        return None
    for asset, own in looks:
        modes.note(asset.modes, own)
    values = np.array([value for _, switches in known for value in switches])
    return placing, pad(values, [*layouts], layout_of)[look_of]
