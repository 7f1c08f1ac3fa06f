"""One JSON object, with every figure at full precision."""

import json

from bench.output.document import Document


def render(document: Document) -> str:
    # The standard encoder escapes what a terminal would obey.
    return json.dumps(document.plain_data(), indent=2)
