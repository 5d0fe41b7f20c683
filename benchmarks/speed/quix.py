"""Quix Streams, exactly once, with a River linear model in its state for each Telegraf series."""

import pickle
import sys

from quixstreams import Application
from river import linear_model, preprocessing


def new_model():
    return preprocessing.StandardScaler() | linear_model.LinearRegression()


def series(metric):
    return ",".join([metric["name"], *map("=".join, sorted(metric["tags"].items()))])


def step(metric, state):
    stored = state.get_bytes("model")
    model = pickle.loads(stored) if stored else new_model()
    features = metric["fields"]
    target = features.pop("power")
    prediction = model.predict_one(features)
    model.learn_one(features, target)
    state.set_bytes("model", pickle.dumps(model))
    return {"timestamp": metric["timestamp"], "target": target, "prediction": prediction}


def main(address, group, source, sink):
    no_telemetry = {"enable.metrics.push": False}
    app = Application(
        address,
        consumer_group=group,
        auto_offset_reset="earliest",
        processing_guarantee="exactly-once",
        commit_interval=1,
        consumer_extra_config=no_telemetry,
        producer_extra_config=no_telemetry,
        loglevel="WARNING",
    )
    # Telegraf's records have no key, so Quix too must repartition them by series.
    frame = app.dataframe(app.topic(source)).group_by(series, name="series")
    frame.apply(step, stateful=True).to_topic(app.topic(sink))
    app.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
