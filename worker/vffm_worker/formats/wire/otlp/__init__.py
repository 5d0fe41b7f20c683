"""OTLP metrics, as the OpenTelemetry Collector's Kafka exporter writes them.

Gauges and sums give a series each, and histograms three. Summaries are passed over.
"""

from vffm_worker.formats.wire.otlp.json import OtlpJson
from vffm_worker.formats.wire.otlp.protobuf import OtlpProtobuf

__all__ = ["OtlpJson", "OtlpProtobuf"]
