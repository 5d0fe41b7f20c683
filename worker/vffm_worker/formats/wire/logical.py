"""Values whose schema says more than their type: decimals, dates and times.

Kafka Connect and Debezium give them the same names in JSON, Avro and JSON Schema.
"""

from base64 import b64decode
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from vffm_worker.formats.rejects import BadSampleError, Reason
from vffm_worker.formats.timestamps import Moment
from vffm_worker.formats.wire.values import decimal

Converter = Callable[[Any], Any]

_CONNECT, _DEBEZIUM = "org.apache.kafka.connect.data.", "io.debezium.time."
DECIMAL = f"{_CONNECT}Decimal"
VARIABLE_DECIMAL = "io.debezium.data.VariableScaleDecimal"

_LONGEST_TIME = 64
_DAY, _MILLI, _MICRO, _NANO = (86_400_000_000, 1), (1000, 1), (1, 1), (1, 1000)
TIMES: dict[str, tuple[tuple[int, int], Any]] = {
    # Avro's logical types
    "date": (_DAY, "local or UTC"),
    "time-millis": (_MILLI, "time of day"),
    "time-micros": (_MICRO, "time of day"),
    "timestamp-millis": (_MILLI, "instant"),
    "timestamp-micros": (_MICRO, "instant"),
    "timestamp-nanos": (_NANO, "instant"),
    "local-timestamp-millis": (_MILLI, "local"),
    "local-timestamp-micros": (_MICRO, "local"),
    "local-timestamp-nanos": (_NANO, "local"),
    f"{_CONNECT}Date": (_DAY, "local or UTC"),
    f"{_CONNECT}Time": (_MILLI, "time of day"),
    f"{_CONNECT}Timestamp": (_MILLI, "instant"),
    # Debezium writes a column that has no zone as if its clock were UTC's.
    f"{_DEBEZIUM}Date": (_DAY, "local or UTC"),
    f"{_DEBEZIUM}IsoDate": (_DAY, "local or UTC"),
    f"{_DEBEZIUM}Timestamp": (_MILLI, "local or UTC"),
    f"{_DEBEZIUM}MicroTimestamp": (_MICRO, "local or UTC"),
    f"{_DEBEZIUM}NanoTimestamp": (_NANO, "local or UTC"),
    f"{_DEBEZIUM}IsoTimestamp": (_MICRO, "local or UTC"),
    f"{_DEBEZIUM}ZonedTimestamp": (_MICRO, "instant"),
    f"{_DEBEZIUM}Time": (_MILLI, "time of day"),
    f"{_DEBEZIUM}MicroTime": (_MICRO, "time of day"),
    f"{_DEBEZIUM}NanoTime": (_NANO, "time of day"),
    f"{_DEBEZIUM}IsoTime": (_MICRO, "time of day"),
    f"{_DEBEZIUM}ZonedTime": (_MICRO, "time of day"),
}
"""The tick and kind of each one's `Moment`."""


def converter(name: object, scale: object = None) -> Converter | None:
    """For values of the type of that name; None if they need no conversion."""
    if name in (DECIMAL, "decimal"):
        return partial(_decimal, scale=scale)
    if name == VARIABLE_DECIMAL:
        return _variable_decimal
    return partial(_moment, *TIMES[name]) if isinstance(name, str) and name in TIMES else None


def container(
    of_field: Mapping[str, Converter | None], of_element: Converter | None
) -> Converter | None:
    """Converts, in place, the values inside an object or an array."""
    fields = {name: convert for name, convert in of_field.items() if convert}

    def convert_inside(node: Any) -> Any:
        if type(node) is dict:
            for key in node if of_element else fields:
                if key in node and (convert := fields.get(key, of_element)):
                    node[key] = convert(node[key])
        elif type(node) is list and of_element:
            node[:] = map(of_element, node)
        return node

    return convert_inside if fields or of_element else None


def _moment(tick: tuple[int, int], kind: Any, given: Any) -> Any:
    is_time = type(given) is int or (type(given) is str and len(given) <= _LONGEST_TIME)
    return Moment(given, tick, kind) if is_time else given


def _variable_decimal(given: Any) -> Any:
    return _decimal(given.get("value"), given.get("scale")) if isinstance(given, dict) else given


def _decimal(given: Any, scale: object) -> Any:
    if not isinstance(given, str | bytes):  # decimal.format=NUMERIC, or null
        return given
    try:
        unscaled = b64decode(given, validate=True) if isinstance(given, str) else given
        return decimal(unscaled, int(str(scale)[:12]))
    except ValueError:
        raise BadSampleError(Reason.MALFORMED, "a decimal is not base64 with a scale") from None
