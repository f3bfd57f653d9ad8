"""The referee, which times and checks a candidate that nobody has read, from outside its process.

`worker`, `layouts` and `wire` also run beside the candidate, and import nothing else of evidence.
"""
