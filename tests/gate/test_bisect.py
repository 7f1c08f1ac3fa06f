import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.gate import run

from bench.core.errors import BenchError
from bench.gate.bisect import bisect
from bench.gate.compare import compare_runs
from bench.gate.judgement import Untestable
from bench.gate.releases import between

GOOD, SLOW = compare_runs(run(0), run(1)), compare_runs(run(0), run(1, train_s=2.0))
BROKEN = compare_runs(run(0), run(1, status="failed", reason="boom"))


@given(st.integers(1, 15), st.sets(st.integers(1, 14)))
def test_the_culprit_is_always_among_those_named_and_alone_if_it_can_be(culprit, missing):
    def measure(version, only):
        if int(version) in missing:
            raise Untestable("no wheel")
        return SLOW if int(version) >= culprit else GOOD

    found = bisect([str(n) for n in range(16)], measure)
    assert str(culprit) in (*found.skipped, found.first_bad)
    assert set(map(int, found.skipped)) <= missing
    assert len(found.steps) <= 5 + len(missing) * 2


def test_other_faults_along_the_way_do_not_mislead():
    fat = compare_runs(run(0), run(1, peak_rss_mb=900.0))
    judgements = {"2": GOOD, "3": BROKEN, "4": fat, "5": SLOW, "6": SLOW}
    found = bisect("123456", lambda version, only: judgements[version])
    assert (found.last_good, found.first_bad) == ("4", "5")


def test_a_failure_can_be_the_thing_to_find():
    assert bisect("1234", lambda version, only: BROKEN if version > "2" else GOOD).first_bad == "3"


def test_a_bad_release_that_is_not_worse_ends_the_search():
    found = bisect("1234", lambda version, only: GOOD)
    assert (found.first_bad, len(found.steps)) == (None, 1)


def test_releases_are_ordered_as_versions_from_the_good_one():
    known = ["0.10", "0.9+cpu", "0.9", "0.8", "1.0", "0.11.0"]
    assert between("0.8", "0.11", known) == ["0.8", "0.9", "0.10", "0.11"]
    assert between("0.11", "0.8", known) == ["0.11", "0.10", "0.9", "0.8"]
    for good in ("0.11.0", "newest"):
        with pytest.raises(BenchError, match=good):
            between(good, "0.11", known)
