"""What the reference made of a sample. The detector sees nothing else of the reference."""

from vffm_model.numerics.records import record

COMPARISON = record(
    " ".join(
        (
            "normal",  # NaN until there is one; the rest is 0 unless the sample has a target
            "seconds",  # since the last target; 1 without timestamps
            "history samples",  # the seconds and samples of normal behaviour that it has learned
            "timed has_features muted",
            # Signed distances from normal, in the stream's spreads.
            "deviation",  # of this sample
            "recent",  # of the last few
            "earlier",  # of the few before this one
            "far",  # the size of `deviation`, but less if its side has a heavy tail
            "surprise single sustained new_level",  # see `scores`
            "new_value",  # above 1, the target has clearly broken its record
            "heaviness",  # of the tail of the learner's errors on this side: 1 for Gaussian noise
            "abrupt",  # the learner was caught out by this sample or a recent one
            # Of the departure, if there is one.
            "away",  # the stream is not back at normal
            "stays",  # it jumped, and is still where it landed
            "adapted",  # the departure ends here, as the new normal
            "offset",  # its size, in the target's units
            "since growing",  # when a running mean began to leave, and whether it still does
        )
    )
)
