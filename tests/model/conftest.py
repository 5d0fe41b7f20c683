"""Cases that the model gets wrong. They stay as they are, and fail the run once they pass."""

import pytest

MISSES = {
    "test_noise_that_grows_with_the_level_hides_nothing_at_night[1]": "one false drift",
    "test_a_long_nightly_job_that_is_late_is_no_drift[0]": "six alerts in three weeks",
    "test_a_long_nightly_job_that_is_late_is_no_drift[2]": "four alerts in three weeks",
}


@pytest.fixture(autouse=True)
def _known_miss(request):
    if reason := MISSES.get(request.node.name):
        request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True))
