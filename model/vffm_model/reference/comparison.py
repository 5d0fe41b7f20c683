"""What the reference made of a sample. The detector sees nothing else of the reference."""

from vffm_model.numerics.records import record

COMPARISON = record(
    " ".join(
        (
            "normal",  # NaN until there is one; the rest is 0 unless the sample has a target
            "seconds",  # since the last target; 1 without timestamps
            "history",  # seconds of normal behaviour that the reference has learned from
            # Signed distances from normal, in the stream's spreads.
            "deviation",  # of this sample
            "recent",  # of the last few
            "earlier",  # of the few before this one
            # Scores, each of which is unusual above 1.
            "surprise",  # of the learner's error, if it leads away from normal
            "single",  # of this sample's deviation
            "sustained",  # of the running means of the deviation
            "heaviness",  # of the deviations' tail: 1 for Gaussian noise
            "abrupt",  # the learner was caught out by this sample or a recent one
            "unprecedented",  # the target lies outside all that was normal
            # Of the departure, if there is one.
            "away",  # the stream is not back at normal
            "adapted",  # it ends here, as the new normal
            "offset",  # its size, in the target's units
            "since growing",  # when the running mean began to leave, and whether it still does
        )
    )
)
