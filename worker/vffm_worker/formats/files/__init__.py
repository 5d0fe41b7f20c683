"""Files become samples: CSV, workbooks, JSON, Parquet and Prometheus's answers, packed or not.

A table is read twice, a chunk at a time. `survey` settles what each column holds and how it is
spelt, so that an ambiguous file is refused before any row is used. `convert` then makes each data
row a sample or a reject, unless a setting filters it out.
"""

from vffm_worker.formats.files.reader import open_samples
from vffm_worker.formats.files.rows import Batch, FileOptions, SampleFile

__all__ = ["Batch", "FileOptions", "SampleFile", "open_samples"]
