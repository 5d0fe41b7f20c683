"""`input.target`, `features` and `ignore` applied to a record of vffm's own format."""

from math import isnan

from vffm_worker.formats.rejects import BadSampleError, Reason
from vffm_worker.formats.wire.filters import Roles
from vffm_worker.formats.wire.memo import MEGABYTE, Memo
from vffm_worker.formats.wire.names import plain_spaces
from vffm_worker.formats.wire.native.fields import Fields


class Choice:
    def __init__(self, roles: Roles) -> None:
        self._roles = roles
        self._unused = Memo[tuple[str, ...], tuple[str, ...]](self._unused_among, 4 * MEGABYTE)

    def apply(self, fields: Fields) -> Fields:
        """Changes `fields`. One target is taken from the features; several stand among them."""
        roles, features = self._roles, fields.features or {}
        if not isinstance(features, dict):
            if roles.several or roles.listed:
                detail = "the settings name fields, but this record's features are an array"
                raise BadSampleError(Reason.FEATURE_SHAPE, detail)
            fields.features = features if roles.listed is None else None
            return fields
        if not "".join(features).isascii():
            features = {plain_spaces(name): features[name] for name in sorted(features)}
        if roles.several:
            if isinstance(fields.target, float) and not isnan(fields.target):
                features.setdefault("target", fields.target)
            fields.target = None
        elif roles.one_target in features and roles.one_target != "target":
            fields.target = features.pop(roles.one_target)
        for name in self._unused[tuple(features)]:
            del features[name]
        fields.features = features
        return fields

    def _unused_among(self, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name for name in names if not self._roles.is_used(name))
