"""What the machine takes, and what it gives."""

from vffm_model.numerics.typed import Record


class Finding(Record):
    normal: float  # NaN until there is one; the rest is 0 unless the sample has a target
    time: float
    seconds: float  # since the last target; 1 without timestamps
    history: float  # the seconds of normal behaviour that stand behind it
    timed: float
    # Rarities, of which 1 opens an episode
    jump: float
    record: float
    shift: float
    dwell: float
    minor: float  # however rare, it is not worth a page
    heaviness: float  # of the jumps' tail
    abrupt: float  # the shift came within a few samples
    shift_since: float  # the time at which it began...
    shift_seconds: float  # ...and how long ago that was
    dwell_since: float
    dwell_samples: float
    # The distance from normal
    gap: float
    recent_gap: float  # its mean over the last few samples
    spread: float
    typical: float  # most gaps' size, in spreads
    trust: float  # how far the gap can be believed, from 0 to 1
    height: float  # of the stream's patterns, with which a fault may grow
    adapted: float  # normal has just moved to where the stream is
    fault: float  # the size in spreads, signed, of one that is new, or else lasting
    lasting: float  # it is critical, and has lasted
    told: float  # filled in afterwards: the severity of the stream's own episode, or 0


class Rule(Record):
    """As `AlertRule`, `Role` and `Limits`."""

    sensitivity: float
    side: float
    min_deviation: float
    min_relative_deviation: float
    min_duration: float
    reticent: float  # it tells only of what is critical and has lasted
    guarded: float  # it adds to its asset's verdict only while it has told of an episode
    explained: float
    above: float
    below: float
    within: float


class Notice(Record):
    """As `Event`."""

    row: float
    state: float
    was: float  # the state that was last told; CALM if the episode is new
    move: float  # that ended it, or WORSENS, or NOTHING
    severity: float
    started_at: float
    samples: float
    side: float
    distance: float
    deviation: float
    offset: float
    growing: float
