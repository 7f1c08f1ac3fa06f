"""One JSON object, with every figure at full precision."""

import json

import msgspec

from bench.output.document import Document


def render(document: Document) -> str:
    # msgspec turns NaN into null; the standard encoder escapes what a terminal would obey.
    return json.dumps(msgspec.json.decode(msgspec.json.encode(document.data)), indent=2)
