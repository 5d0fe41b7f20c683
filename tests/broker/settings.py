"""Broker settings that the container and the local broker share."""

ONE_NODE = {
    "auto.create.topics.enable": "false",
    "group.initial.rebalance.delay.ms": 0,
    "offsets.topic.num.partitions": 2,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 2,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
}

# Sessions expire, transactions abort and logs shrink within a second of being due.
QUICK_TIMING = {
    "group.min.session.timeout.ms": 1000,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
    "log.initial.task.delay.ms": 500,
    "log.retention.check.interval.ms": 500,
    "log.segment.delete.delay.ms": 500,
    "log.cleaner.backoff.ms": 500,
    "log.cleaner.dedupe.buffer.size": 16 * 2**20,  # the stock 128 MiB would crowd a small heap
}

# With little to do, more threads only spend their time waking each other.
FEW_THREADS = {"num.network.threads": 1, "num.io.threads": 2}


def broker_settings(stock_timing):
    return ONE_NODE if stock_timing else ONE_NODE | QUICK_TIMING | FEW_THREADS
