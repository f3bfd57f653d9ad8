"""A claim's standing in the words that people read. JSON keeps the format's own terms.

The auditor prints them too, and may import nothing of ours, so it holds them.
"""

from evidence_verify.report.results import WORDS, in_words

__all__ = ["WORDS", "in_words"]
