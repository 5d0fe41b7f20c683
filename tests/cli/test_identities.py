"""A backtest points out a target that is arithmetic on its features."""

from pathlib import Path

import numpy as np
import pytest


def write(**columns):
    rows = (",".join(f"{cell:.12g}" for cell in row) for row in zip(*columns.values(), strict=True))
    Path("cpu.csv").write_text("\n".join([",".join(columns), *rows]))


@pytest.mark.parametrize("target", ["user", "*"])
def test_shares_of_a_whole_hide_a_fault_until_one_is_left_out(vffm, target):
    user, system, fan = np.random.default_rng(0).normal([[20], [4], [900]], 1, (3, 600)).round(3)
    user[500:] += 65
    idle = 100 - user - system
    idle[::50] = np.nan
    write(user=user, system=system, idle=idle, fan=fan, steal=0 * user)
    (warning,) = (
        line
        for line in vffm(f"backtest cpu.csv --target {target}")[2].split("\n")
        if "exact" in line
    )
    assert {name for name in ("user", "system", "idle", "fan", "steal") if name in warning} == {
        "user",
        "system",
        "idle",
    }
    assert "worked out exactly" in Path("vffm-backtest/report.html").read_text(encoding="utf-8")

    assert "exactly" not in vffm(f"backtest cpu.csv --target {target} --ignore idle")[2]
    assert '"change"' in Path("vffm-backtest/alerts.jsonl").read_text(encoding="utf-8")


@pytest.mark.parametrize("rows", [1, 4, 600])
def test_close_fits_trends_and_shared_glitches_are_not_identities(vffm, rows):
    rng = np.random.default_rng(1)
    rpm = rng.normal(1500, 200, rows)
    power = 0.03 * rpm + rng.normal(0, 0.05, rows)
    sent, received = rng.normal(1e5, 10, (2, rows)).cumsum(axis=1)
    rpm[rows // 2] = power[rows // 2] = -1e9
    uptime = np.arange(rows) / 10
    write(rpm=rpm, power=power, sent=sent, received=received, uptime=uptime, age=uptime + 7)
    code, _, errors = vffm("backtest cpu.csv --target * --no-report")
    assert (code, "exactly" in errors) == (0, False)
