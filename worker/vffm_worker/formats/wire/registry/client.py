"""Fetches schemas, and tells a schema that does not exist from a registry that gave no answer."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple
from uuid import UUID

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.error import SchemaRegistryError

from vffm_worker.errors import UsageError
from vffm_worker.formats.rejects import BadSampleError, Reason
from vffm_worker.formats.wire.record import RegistryUnavailableError
from vffm_worker.formats.wire.registry.descriptors import built_in
from vffm_worker.formats.wire.settings import RegistrySettings

_NOT_FOUND = (40401, 40402, 40403)
"""The registry's own codes. A bare 404 is from a wrong address, and says nothing of a record."""
_MOST_REFERENCES = 100


class Definition(NamedTuple):
    kind: str
    """AVRO, PROTOBUF or JSON."""
    text: str
    """For Protobuf, a file descriptor in base64, if the registry can give one."""
    references: dict[str, str]
    """The text of each schema that it uses, by name, each after those that it uses itself."""


class Registry:
    def __init__(self, settings: RegistrySettings) -> None:
        password = settings.password.get_secret_value() if settings.password else ""
        config = {
            "url": settings.url,
            "basic.auth.user.info": settings.username and f"{settings.username}:{password}",
            "ssl.ca.location": settings.ca_file and str(settings.ca_file),
            "ssl.certificate.location": settings.certificate_file
            and str(settings.certificate_file),
            "ssl.key.location": settings.key_file and str(settings.key_file),
            "timeout": settings.timeout,
        }
        try:
            given = {name: value for name, value in config.items() if value}
            self._client = SchemaRegistryClient(given | {"max.retries": 0})
        except OSError as error:
            raise UsageError(f"input.registry: cannot read a TLS file: {error.strerror}") from None
        except ValueError:  # its message may quote the settings, password and all
            raise UsageError(
                "input.registry: give a valid url, and key_file only with certificate_file"
            ) from None

    def definition(self, schema_id: int | UUID) -> Definition:
        def fetch(form: str | None) -> Schema:
            self._client.clear_caches()  # it would answer with the other form
            if isinstance(schema_id, UUID):
                return self._client.get_schema_by_guid(str(schema_id), fmt=form)
            return self._client.get_schema(schema_id, fmt=form)

        schema = _answer(lambda: fetch(None), f"schema {schema_id}")
        if schema.schema_type == "PROTOBUF":
            # Redpanda before 25.2 ignores the form, and Karapace fails if there are references.
            with suppress(RegistryUnavailableError, BadSampleError):
                serialized = _answer(lambda: fetch("serialized"), f"schema {schema_id}")
                return self._with_references(serialized, "PROTOBUF", "serialized")
            self._client.clear_caches()
        return self._with_references(schema, schema.schema_type or "AVRO", None)

    def _with_references(self, schema: Schema, kind: str, form: str | None) -> Definition:
        references: dict[str, str] = {}
        if kind != "JSON":
            self._gather(schema, form, references, set())
        return Definition(kind, schema.schema_str or "", references)

    def _gather(
        self, schema: Schema, form: str | None, texts: dict[str, str], seen: set[str]
    ) -> None:
        for reference in schema.references or ():
            name = reference.name or ""
            if name not in seen and not built_in(name):
                seen.add(name)
                if len(seen) > _MOST_REFERENCES:
                    detail = f"the schema refers to more than {_MOST_REFERENCES} others"
                    raise BadSampleError(Reason.TOO_LARGE, detail)
                used = self._version(reference.subject or "", reference.version or 1, form)
                self._gather(used, form, texts, seen)
                texts[name] = used.schema_str or ""

    def _version(self, subject: str, version: int, form: str | None) -> Schema:
        def fetch() -> Schema:
            return self._client.get_version(subject, version, deleted=True, fmt=form).schema

        return _answer(fetch, "a schema that the record's schema refers to")


def _answer(fetch: Callable[[], Schema], what: str) -> Schema:
    """No message of the client's is passed on: it may echo a request, and so a password."""
    try:
        schema = fetch()
        if schema.schema_str:
            return schema
        cause = "its answer holds no schema; check input.registry.url"
    except SchemaRegistryError as error:
        if error.error_code in _NOT_FOUND:
            raise BadSampleError(Reason.UNKNOWN_SCHEMA, f"{what} is not in the registry") from None
        cause = f"it answered HTTP {error.http_status_code}"
        if error.http_status_code in (401, 403):
            cause += "; check input.registry.username and password"
    except Exception as error:  # the network's, or from parsing whatever else answered
        cause = f"{type(error).__name__}; check input.registry.url"
    raise RegistryUnavailableError(f"cannot get {what} from the Schema Registry: {cause}")
