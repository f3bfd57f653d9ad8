"""Every limit of the format. docs/format.md has the same table."""

KIB = 1 << 10
MIB = 1 << 20

POINTER_BYTES = 64 * KIB
SIGNATURE_BYTES = 64 * KIB
SIGNATURES = 1000  # of one root that an audit reads
SIGNERS_BYTES = 16 * MIB
KEY_BYTES = 16 * KIB  # of one allowed signer
SEAL_BYTES = 64 * MIB
SEAL_TARGET_BYTES = 16 * MIB  # writers start a new seal here, which git hosts accept
NODE_BYTES = 4 * MIB
INLINE_SAMPLE_BYTES = 1 * MIB
SERIES_SAMPLES = 1 << 27  # also of series pooled by one reduction
NESTING = 32
INPUTS = 1 << 16
FACTORS = 64
ROUNDS = 1 << 16  # of a comparison
KEPT_ELEMENTS = 1 << 26  # of an operand that the audit replays
SAMPLED_ROWS = 1 << 12  # of each head of attention
NAME_CHARS = 4096
UNIT_CHARS = 128
ROUND_DIGITS = 400

# These are this auditor's, and no part of the format.
EFFORT = 1 << 29  # to begin with: about ten seconds
EFFORT_PER_BYTE = 100
RESIDENT_SAMPLE_BYTES = 16 * KIB  # larger series are read again when they are needed
CACHED_SAMPLE_BYTES = 64 * MIB
