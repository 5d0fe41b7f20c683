"""What to do about a page. The shipped rules and the manual repeat these words, as a test checks.

They hold no name from the input, which would run as a part of a command that someone pastes.
"""

from vffm_worker.formats.records import Kind

OF_KIND: dict[Kind, str] = {
    "outlier": (
        "The stream has jumped away from what its inputs and its past explain, and is still away. "
        "Look for what happened when it began. Its record in the alerts topic lists unusual inputs "
        "under `causes`."
    ),
    "change": (
        "The stream has moved to another level and stays there. If that was intended, as after a "
        "deployment or a new set point, run `vffm alerts accept STREAM`. Otherwise it pages until "
        "it recovers, or has been steady for `alerts.accept_after`."
    ),
    "drift": (
        "The stream has been leaving its normal slowly, as with wear, a leak or a peak that did "
        "not come. If the gap still grows, plan a repair before it reaches a limit."
    ),
    "stuck": (
        "The stream has stayed in one state far longer than usual. Check the sensor, whether its "
        "collector repeats a cached value, and whether the machine has stopped switching."
    ),
    "silent": (
        "A regular stream has stopped, or all of an asset's have. Check the source. If many "
        "stopped together, look for what they share: a collector, a network or a power supply."
    ),
    "asset": (
        "Many streams of a host or machine are off together, or a few stay far off. Start with the "
        "first that the page names, and look for what happened when it began. `vffm state show "
        "ASSET` shows the evidence now. If it was intended, run `vffm alerts accept ASSET`."
    ),
    "limit": (
        "The stream has reached a limit that you set, or soon will. Free some room, or stop what "
        "uses it up; the page then resolves by itself. `vffm forecast STREAM` shows its course."
    ),
    "peer": (
        "The stream differs from its peers, and may have from the start. Look for what it does not "
        "share with them: its version, settings, hardware or part of the load. If the gap is "
        "meant, run `vffm alerts accept STREAM`."
    ),
    "invalid": (
        "The stream keeps reading outside its valid range, so its readings count as missing. Check "
        "the sensor, its wiring and its unit. If the readings are right, widen `valid`."
    ),
}
OF_ANY = (
    "`vffm alerts list` shows what else is open. During work, run `vffm alerts mute ASSET --for "
    "2h`. If it was no fault, `vffm alerts dismiss` stops the like of it from paging."
)
OF_DROPPED = (
    "Run `vffm alerts list` to see all pages. Raise Alertmanager's `--alerts.per-alertname-limit` "
    "to the size of your largest storm."
)
