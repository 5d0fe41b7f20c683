"""An import into an asset that has gained a column since the export, on real Kafka."""

from contextlib import closing

from tests.integration.cluster import Application


def test_only_the_files_stream_changes(broker, tmp_path):
    def rows(names):
        return [("a", dict.fromkeys(names, step % 3)) for step in range(20)]

    settings = {"input__format": "json", "input__target": "*"}
    with closing(Application(broker.address, tmp_path, 1, forks=True, **settings)) as app:
        app.send(rows("xy"))
        worker = app.start()
        app.records("predictions", 40)
        app.state("export", "backup", "a/x")
        app.send(rows("wxy"))
        app.records("predictions", 100)
        app.state("import", "backup", "--yes")
        worker.stop()
        shown = [app.json("state", "show", f"a/{name}") for name in "wxy"]
        assert [each["samples"] for each in shown] == [20, 20, 40]
        assert shown[1]["features"] == ["y", "w"]
