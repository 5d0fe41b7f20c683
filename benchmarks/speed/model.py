"""The model alone, in batches over 1,000 streams, beside River's scaled linear regression."""

import time
from itertools import islice

import numpy as np
from river import linear_model, preprocessing
from vffm_model import Bank, Parameters

from benchmarks import load
from benchmarks.speed.figures import GOALS, Table, ratio

_STREAMS, _WARM, _ROUNDS = 1000, 300, 100


def compare(repeats):
    rounds = enumerate(load.rounds(_STREAMS), load.START)
    bank = Bank(Parameters.of())
    slots = np.array([bank.add(len(load.FEATURES)) for _ in range(_STREAMS)])
    peers = [preprocessing.StandardScaler() | linear_model.LinearRegression() for _ in slots]

    def ours(batches):
        began = time.process_time()
        for second, (features, targets) in batches:
            bank.step(slots, features, targets, np.full(_STREAMS, float(second)))
        return len(batches) * _STREAMS / (time.process_time() - began)

    def rivers(batches):
        rows = [
            (peer, dict(zip(load.FEATURES, row, strict=True)), target)
            for _, (features, targets) in batches
            for peer, row, target in zip(peers, features.tolist(), targets.tolist(), strict=True)
        ]
        began = time.process_time()
        for peer, x, y in rows:
            peer.predict_one(x)
            peer.learn_one(x, y)
        return len(rows) / (time.process_time() - began)

    ours(list(islice(rounds, _WARM)))
    inputs = (list(islice(rounds, _ROUNDS)) for _ in range(repeats))
    vffm, river = zip(*((ours(batches), rivers(batches)) for batches in inputs), strict=True)
    measure = "The model alone: its rate, over River's linear regression's"
    yield Table(GOALS, [(measure, "at least 3", ratio(vffm, river))])
