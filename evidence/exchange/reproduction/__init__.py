"""`evidence reproduce`: a reader's own results, set beside an author's.

`verdicts` decides on one claim, `result` on all of them, and `recipe` says what the author
ran. Nothing here runs any code from an archive.
"""
