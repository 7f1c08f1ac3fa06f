"""Records as JSON. All that is stored or exported passes through here, and is scrubbed."""

from dataclasses import replace
from typing import Any, cast

import msgspec

from backends.models import KINDS, Model
from bench.core.privacy import scrubbed, without_places, without_secrets
from bench.core.profile import Profile


def encode(record: object) -> bytes:
    # A profile holds no paths, and a column's name or a credit that looks like one is to be kept.
    clean = without_secrets if isinstance(record, Profile) else without_places
    return msgspec.json.encode(scrubbed(msgspec.to_builtins(record, enc_hook=repr), clean))


def decode_model(kind: type, fields: Any) -> Model:
    if kind is not Model or fields.get("kind") not in KINDS:
        raise ValueError("Expected a kind of model")
    model: Any = msgspec.convert(fields, KINDS[fields["kind"]])
    return cast(Model, replace(model))  # which fills in the defaults


def as_stored[T](record: T) -> T:
    """For comparing with what was read from a file."""
    return msgspec.json.decode(encode(record), type=type(record), dec_hook=decode_model)
