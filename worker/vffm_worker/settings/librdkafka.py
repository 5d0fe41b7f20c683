"""The `[kafka]` section: any librdkafka property, except those that vffm's guarantees rest on."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from confluent_kafka import KafkaException, Producer
from pydantic import BaseModel, ConfigDict, SecretStr, model_validator

_EXACTLY_ONCE = "exactly-once delivery depends on it"
_RESERVED: dict[str, tuple[tuple[str, ...], str]] = {
    # property: (the values that change nothing, why it cannot be changed)
    "acks": (("all", "-1"), _EXACTLY_ONCE),
    "request.required.acks": (("all", "-1"), _EXACTLY_ONCE),
    "enable.idempotence": (("true",), _EXACTLY_ONCE),
    "isolation.level": (("read_committed",), _EXACTLY_ONCE),
    "enable.auto.commit": (("false",), _EXACTLY_ONCE),
    "auto.commit.enable": (("false",), _EXACTLY_ONCE),
    "enable.auto.offset.store": (("false",), _EXACTLY_ONCE),
    "enable.partition.eof": (("true",), _EXACTLY_ONCE),
    "offset.store.method": (("broker",), _EXACTLY_ONCE),
    "transactional.id": ((), "each worker chooses its own, starting with the application id"),
    "group.id": ((), "set VFFM_APPLICATION_ID instead"),
    "auto.offset.reset": (("error",), "vffm must notice when input was deleted unread"),
    "group.protocol": (("classic",), "partitions are handed over by the cooperative protocol"),
    "partition.assignment.strategy": (
        ("cooperative-sticky",),
        "a restore must not stop the others",
    ),
    "partitioner": (("murmur2_random",), "a stream's outputs must stay in one partition"),
    "allow.auto.create.topics": (("false",), "a topic with default settings would lose state"),
    "message.max.bytes": ((), "it follows from the topics' own limits"),
    "test.mock.num.brokers": (("0",), "that broker keeps nothing; try `vffm demo`"),
}
_NOT_TEXT = ("logger", "default.topic.config")
_ALIASES = {"metadata.broker.list": "bootstrap.servers", "log.level": "log_level"}

_COMMON = """
    bootstrap.servers client.id client.rack security.protocol sasl.mechanism sasl.username
    sasl.password sasl.oauthbearer.method sasl.oauthbearer.client.id sasl.oauthbearer.client.secret
    sasl.oauthbearer.token.endpoint.url ssl.ca.location ssl.certificate.location ssl.key.location
    ssl.key.password ssl.keystore.location ssl.keystore.password compression.type linger.ms
    session.timeout.ms heartbeat.interval.ms transaction.timeout.ms group.instance.id
    msk.iam.region
""".split()  # noqa: SIM905


class KafkaSettings(BaseModel):
    """Properties are spelt with dots or underscores. Any of them may be a secret."""

    model_config = ConfigDict(frozen=True, hide_input_in_errors=True)

    bootstrap_servers: str = "localhost:9092"
    msk_iam_region: str | None = None
    """Log in to Amazon MSK in this region, with the process's AWS credentials."""
    others: dict[str, SecretStr] = {}

    @model_validator(mode="before")
    @classmethod
    def _gather(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        others = {}
        for name, value in _flatten(given):
            name = _ALIASES.get(name, name)
            # librdkafka also takes each topic property with this prefix.
            if not (reserved := _RESERVED.get(name.removeprefix("topic."))):
                others[name] = value
            elif value.lower() not in reserved[0]:
                raise ValueError(f"{name} cannot be changed: {reserved[1]}")
        servers = others.pop("bootstrap.servers", cls.model_fields["bootstrap_servers"].default)
        if not servers.strip():
            raise ValueError("bootstrap_servers is empty; give host:port")
        region = others.pop("msk.iam.region", None)
        _check(others)
        return {"bootstrap_servers": servers, "msk_iam_region": region, "others": others}

    def properties(self) -> dict[str, str]:
        others = {name: value.get_secret_value() for name, value in self.others.items()}
        return {"bootstrap.servers": self.bootstrap_servers, **others}


def _flatten(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """TOML reads an unquoted `sasl.username` as a nested table."""
    for key, value in table.items():
        name = prefix + key.lower().replace("_", ".")
        if isinstance(value, dict):
            yield from _flatten(value, name + ".")
        elif isinstance(value, list):
            yield name, ",".join(map(str, value))
        else:
            yield name, str(value).lower() if isinstance(value, bool) else str(value)


def _check(properties: dict[str, str]) -> None:
    """Have the client judge all properties together, as some are valid only beside others.

    The last one is always refused, so no client starts.
    """
    if unusable := next((name for name in properties if name in _NOT_TEXT), None):
        raise ValueError(f"{unusable} cannot be set from text")
    try:
        Producer({**properties, "vffm.stop.here": ""})
    except (TypeError, ValueError, AttributeError, ImportError, RuntimeError) as error:
        raise ValueError(" ".join(str(error).split())) from None
    except KafkaException as error:
        reason = error.args[0].str()
        if not (unknown := re.search(r'No such configuration property: "(.*)"', reason)):
            raise ValueError(reason) from None
        if (name := unknown[1]) != "vffm.stop.here":
            close = get_close_matches(name, _COMMON, 1)
            right = close and close[0].upper().replace(".", "_")
            hint = f"; did you mean VFFM_KAFKA__{right}?" if right else ""
            raise ValueError(f"librdkafka has no property {name}{hint}") from None
