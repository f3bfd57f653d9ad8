"""`evidence reproduce`: a reader's own results, set beside an author's.

`judging` decides on one claim, `reproduction` on all of them, and `recipe` says what the author
ran. Nothing here runs any code from an archive.
"""
