"""Times of day and durations, which are often written alike."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.reading.column import DAY_S, Floats, Kind
from bench.reading.names import spaced
from bench.reading.sheet import Cells, matching

_COLONS = (
    r"^(?:(?P<d>\d+) days?,? )?(?P<h>\d+):0?(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d(?:\.\d+)?))?"
    r" ?(?:[ap]m)?$"
)
_UNITS = (
    r"^p?(?:(?P<d>\d+) ?d(?:ays?)?,? ?)?t?(?:(?P<h>\d+) ?h(?:rs?|ours?)?,? ?)?"
    r"(?:(?P<m>\d+) ?m(?:in(?:ute)?s?)?,? ?)?(?:(?P<s>\d+(?:\.\d+)?) ?s(?:ec(?:ond)?s?)?)?$"
)
_DOTTED = r"^([01]\d|2[0-4])\.(\d\d)\.(\d\d)$"
_DURATION_NAME = re.compile(
    r"\b(duration|elapsed|length|pace|delay|spent|taken|hours"
    r"|(flight|air|travel|trip|ride|lap|run|wait|response|lead|total|up|down) ?time)\b"
)
_CLOCK_NAME = re.compile(
    r"\b(at|clock|hour|of day|(start|end|dep|arr|open|clos|pickup|dropoff)\w*)\b"
)


def read_times(name: str, words: Cells) -> tuple[Kind, Floats]:
    """What the column holds, and each word's seconds or NaN."""
    colons = pc.replace_substring_regex(words, _DOTTED, r"\1:\2:\3")
    laps = matching(words, r"^\d\d?:\d\d\.\d+$")  # 1:23.5 is minutes and seconds
    colons = pc.replace_substring_regex(colons, r"^(\d\d?:\d\d\.\d+)$", r"0:0\1")
    seconds = _seconds(colons, _COLONS)
    halves = matching(words, r":.*[ap]m$")
    seconds[halves] = (seconds % (DAY_S / 2) + DAY_S / 2 * matching(words, "pm$"))[halves]
    # A lone "5m" may be five metres, so units count only where some cell has two of them.
    with_units = matching(words, r"^p?t?\d+ ?[dhm][a-z]*,? ?\d+ ?[hms]").any()
    certain = with_units or (laps | (seconds >= 25 * 3600) | matching(words, r"^\d+ day")).any()
    if not certain and (halves.any() or matching(words, _DOTTED).any()):
        return "clock", seconds
    if certain or _DURATION_NAME.search(spaced(name)):
        if matching(colons, ":.*:").any():  # beside 1:02:03, 59:30 is minutes and seconds
            seconds[matching(colons, r"^\d+:\d\d$")] /= 60
        with_unit = with_units & matching(words, r"\d ?[dhms]") & np.isnan(seconds)
        return "number", np.where(with_unit, _seconds(words, _UNITS), seconds)
    all_day = spaced(name) == "time" and np.isin(range(24), seconds // 3600).all()
    return "clock" if all_day or _CLOCK_NAME.search(spaced(name)) else "clock or duration", seconds


def _seconds(words: Cells, pattern: str) -> Floats:
    parts = pc.extract_regex(words, pattern).flatten()
    counts = [np.asarray(pc.utf8_lpad(part, 1, "0").cast(pa.float64()), float) for part in parts]
    return np.asarray(DAY_S * counts[0] + 3600 * counts[1] + 60 * counts[2] + counts[3])
