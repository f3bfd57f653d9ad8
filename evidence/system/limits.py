"""Limits on the files that the producer reads or keeps. docs/cli.md has the same table."""

from evidence_verify.format.limits import MIB

CONFIG_BYTES = 4 * MIB
CONFIG_NESTING = 200
SIDECAR_BYTES = 64 * MIB
DOCUMENT_BYTES = 16 * MIB
FIGURE_BYTES = 64 * MIB
PLAN_BYTES = 1 * MIB
RESULT_FILE_BYTES = 256 * MIB  # also after decompression
ZIP_RATIO = 200  # how many times its own size a zip may unpack to, past the first GiB
CACHE_BYTES = 1024 * MIB
