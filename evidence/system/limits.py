"""Limits on the files that the producer reads or keeps. docs/cli.md has the same table."""

from evidence_verify.format.limits import MIB

CONFIG_BYTES = 4 * MIB
CONFIG_NESTING = 200  # also of plans and settings; each part of a dotted TOML key counts
CONFIG_PATH_CHARS = 4096  # in all the keys that lead to a table or list
SIDECAR_BYTES = 64 * MIB
DOCUMENT_BYTES = 16 * MIB
FIGURE_BYTES = 64 * MIB
PLAN_BYTES = 1 * MIB  # also once its aliases are expanded
REQUEST_BYTES = 1024 * MIB  # in the files that one workload of a plan sends
RESULT_FILE_BYTES = 256 * MIB  # also after decompression
# What a result file may describe without spelling it out, so that a small one cannot take long.
HISTOGRAM_SAMPLES = 1 << 21  # in JMH's histograms
HISTOGRAM_SAMPLES_PER_BYTE = 64  # further ones
UNLISTED_CASES = 1 << 10  # of ASV's benchmarks with one result for all their parameters
BYTES_PER_UNLISTED_CASE = 64  # for further ones
VARYING_SETTINGS = 64  # in Go's output
ZIP_RATIO = 200  # how many times its own size a zip may unpack to, past the first GiB
CACHE_BYTES = 1024 * MIB
# What `report` writes.
PAGE_BYTES = 5_000_000  # past it, older points and attempts are left out
PAGE_ARCHIVE_BYTES = 3 * MIB  # of seals and blobs, for the whole archive to be in the page
RECEIPT_BYTES = 60_000  # so that it fits in a comment on GitHub
