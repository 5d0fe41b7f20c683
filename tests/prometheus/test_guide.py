"""The commands of docs/prometheus.md, with real Prometheus, node_exporter, Kafka and Alertmanager.

The exporter reads a folder in place of /proc. So the fault harms nothing, and other tests' load
does not show in it.
"""

import random
import re
import shlex
import time
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from tests.integration.cluster import VFFM, wait_for
from tests.paging.alertmanager import running
from tests.prometheus.servers import Program, prometheus, scraping
from tests.tools import require

ROOT = Path(__file__).parents[2]
INTERVAL, PAST_SCRAPES = 0.25, 3600


class Host:
    """A quiet machine, but for the connections that have `leaked`."""

    def __init__(self, folder):
        self.proc, self.leaked, self.opened = folder / "proc", 0, 5000
        self._chance = random.Random(24)
        (self.proc / "net").mkdir(parents=True)
        self.move()

    def move(self):
        def about(value):
            return value + self._chance.randint(-3, 3)

        tcp, memory = about(20) + self.leaked, about(40) + self.leaked // 4
        files = {
            "loadavg": f"{about(50) / 100} {about(50) / 100} {about(50) / 100} 1/200 900\n",
            "meminfo": f"MemTotal: 8000000 kB\nMemAvailable: {about(6000)}000 kB\n"
            f"Slab: {about(900) + self.leaked}00 kB\nDirty: {about(100)} kB\n",
            "sys/fs/file-nr": f"{about(900) + self.leaked}\t0\t100000\n",
            "net/sockstat": f"sockets: used {about(150) + self.leaked}\n"
            f"TCP: inuse {tcp} orphan 0 tw {about(10)} alloc {about(tcp + 9)} mem {memory}\n",
            "net/snmp": f"Tcp: ActiveOpens CurrEstab\nTcp: {self.opened} {about(tcp)}\n",
            "net/netstat": "TcpExt: ListenDrops\nTcpExt: 0\n",
            "net/snmp6": "",
        }
        for name, text in files.items():
            (self.proc / name).parent.mkdir(parents=True, exist_ok=True)
            (self.proc / "new").write_text(text)
            (self.proc / "new").replace(self.proc / name)

    def live_until(self, condition, what):
        return wait_for(lambda: self.move() or condition(), what)


def node_exporter(folder, host):
    program = require("prometheus-node-exporter", "Debian's prometheus-node-exporter")
    collectors = ("filefd", "loadavg", "meminfo", "netstat", "sockstat")
    command = [program, f"--path.procfs={host.proc}", "--collector.disable-defaults"]
    command += ["--web.disable-exporter-metrics", *(f"--collector.{each}" for each in collectors)]
    return Program(folder, command, "--web.listen-address", "/metrics")


def history_of(host, exporter):
    """Fifteen minutes of scrapes, drawn from real ones of the quiet host."""
    scrapes, chance = [], random.Random(24)
    for _ in range(60):
        host.move()
        text = exporter.request("GET", "/metrics").data.decode() + "up 1\n"
        scrapes.append(dict(re.findall(r"(?m)^(\w+) (\S+)$", text)))
    drawn, now = chance.choices(scrapes, k=PAST_SCRAPES), time.time()
    labels = f'{{instance="{exporter.host}",job="node"}}'
    return [
        f"{metric}{labels} {scrape[metric]} {now - (PAST_SCRAPES - n) * INTERVAL:.3f}"
        for metric in scrapes[0]
        for n, scrape in enumerate(drawn)
    ]


def guide(addresses):
    """Its variables, and its commands of vffm's. Installing is what made this test's own copy."""
    page = (ROOT / "docs" / "prometheus.md").read_text(encoding="utf-8")
    block = re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1]
    block = re.sub("|".join(addresses), lambda found: addresses[found[0]], block)
    install, *lines = (shlex.split(line, comments=True) for line in block.splitlines())
    assert (install, len(lines) < 5) == (["pip", "install", "."], True)
    variables = dict(each.split("=") for line in lines if line[0] == "export" for each in line[1:])
    # The two share a machine, so only one may have the default port.
    assert lines[-2].pop(0).startswith("VFFM_HTTP__PORT=")
    return variables, [[each for each in line[1:] if each != "&"] for line in lines[-2:]]


def test_a_fault_on_the_host_gives_one_page_that_names_it_and_resolves(application, tmp_path):
    app, host = application(), Host(tmp_path)
    (tmp_path / "deploy").symlink_to(ROOT / "deploy")
    with node_exporter(tmp_path / "exporter", host) as exporter:
        config = scraping(exporter.host, f"{INTERVAL * 1000:.0f}ms", cluster="lab")
        with (
            prometheus(tmp_path / "server", history_of(host, exporter), config=config) as server,
            running(tmp_path / "alertmanager") as alertmanager,
        ):
            variables, (send, run) = guide(
                {
                    "kafka:9092": app.address,
                    "http://prometheus:9090": server.url,
                    "http://alertmanager:9093": alertmanager.url,
                }
            )
            assert variables["VFFM_KAFKA__BOOTSTRAP_SERVERS"] == app.address
            command = "env", *map("=".join, variables.items()), *VFFM
            # Only so that the test need not wait 30 seconds for each sample.
            feeder = app.start(*send, "--delay", "0.5s", command=command)
            host.live_until(lambda: feeder.events("resumed"), f"the feeder: {feeder.log_path}")
            app.start(*run, command=command)

            def pages(status):
                told = alertmanager.notified(status)
                return [each for each in told if each["labels"]["severity"] == "critical"]

            host.live_until(
                lambda: server.query("count_over_time(scrape_duration_seconds[1m]) > 5"), "scrapes"
            )
            # Or the fault would last for as long as the worker takes to start.
            host.live_until(lambda: feeder.events("caught_up"), "the history")
            end = app.end_of("samples")
            host.live_until(lambda: app.committed(app.topic("samples")) >= end, "the worker")
            host.leaked, host.opened = 4000, host.opened + 4000
            page, *_ = host.live_until(lambda: pages("firing"), f"a page; see {tmp_path}")
            host.leaked = 0
            host.live_until(lambda: pages("resolved"), f"the page's end; see {tmp_path}")

            missed = server.query("min_over_time(up[1h]) == 0")
            link = urlsplit(page["generatorURL"])
            graphs = [
                server.query(f"last_over_time(({each})[1m:1s])")
                for name, [each] in parse_qs(link.query).items()
                if name.endswith("expr")
            ]

    assert {each["fingerprint"] for each in pages("firing") + pages("resolved")} == {
        page["fingerprint"]
    }
    assert (page["labels"]["kind"], page["labels"]["asset"]) == ("asset", exporter.host)
    assert re.search(
        r"led by node_(sockstat|filefd|netstat_Tcp|memory_Slab)", page["annotations"]["summary"]
    )
    assert (f"{link.scheme}://{link.netloc}", [len(each) for each in graphs]) == (
        server.url,
        [1] * 3,
    )
    critical = [each for each in app.read("alerts") if each["severity"] == "critical"]
    assert len({each["episode"] for each in critical}) == 1, critical
    # On a busy machine scrapes may time out for so long that the series are taken to have gone.
    assert critical[-1]["resolution"] in (("recovered", "adapted") if missed else ("recovered",))
