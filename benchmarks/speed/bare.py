"""The transport's limit: consume, decode, encode and produce, with a transaction each second."""

import sys
import time
from datetime import datetime

import msgspec
from confluent_kafka import Consumer, Producer
from vffm_worker.garbage import collect_seldom


class Sample(msgspec.Struct, gc=False):
    timestamp: datetime
    features: dict[str, float]
    target: float


class Prediction(msgspec.Struct, gc=False):
    timestamp: datetime
    target: float
    prediction: float


def main(address, group, source, sink):
    common = {"bootstrap.servers": address}
    consumer = Consumer(
        common
        | {
            "group.id": group,
            "auto.offset.reset": "earliest",
            "enable.auto.commit": False,
            "fetch.queue.backoff.ms": 10,
        }
    )
    producer = Producer(common | {"transactional.id": group, "linger.ms": 500})
    producer.init_transactions()
    consumer.subscribe([source])
    decode, encode = msgspec.json.Decoder(Sample).decode, msgspec.json.Encoder().encode
    while True:
        producer.begin_transaction()
        commit_at = time.monotonic() + 1
        while time.monotonic() < commit_at:
            for message in consumer.consume(2000, 0.1):
                sample = decode(message.value())
                value = encode(Prediction(sample.timestamp, sample.target, sample.target))
                producer.produce(sink, value, message.key())
            producer.poll(0)
        if read := [each for each in consumer.position(consumer.assignment()) if each.offset > 0]:
            producer.send_offsets_to_transaction(read, consumer.consumer_group_metadata())
        producer.commit_transaction()


if __name__ == "__main__":
    collect_seldom()
    main(*sys.argv[1:])
