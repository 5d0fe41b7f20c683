"""How large one input may be. Past a limit, the record becomes a dead letter."""

RECORD_BYTES = 1024 * 1024
NESTING = 32
FEATURES = 128
STREAM_NAME_BYTES = 1024
FEATURE_NAME_BYTES = 256
SAMPLE_ID_BYTES = 256
SAMPLES_IN_RECORD = 50_000
PREDICTIONS_OF_RECORD = 200_000
"""With several targets, for each partition that the record's assets live on."""
MODE_LENGTH = 64
"""Characters. Longer text is neither a mode nor a status word."""
MODE_FIELDS = 16
"""Of one sample, the first by name."""
LABELS = 64
LABEL_BYTES = 2048
"""With `LABELS`, for all the labels of one asset."""
SERIES_CACHE_MB = 96
"""The least for what a decoder has worked out about each series; enough for about 100,000."""
BUCKETS = 512
"""Of one histogram's point; an exponential histogram's empty buckets do not count."""
