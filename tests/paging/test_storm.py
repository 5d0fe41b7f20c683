from tests.paging.storm import storm


def test_a_storm_reaches_its_teams_through_a_kill_and_an_outage_and_resolves(broker, tmp_path):
    stages = storm(broker.address, tmp_path, streams=50, broken=20, interval=1, outage=10)
    assert "resolved" in stages
