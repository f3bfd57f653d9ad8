"""Line, bar and scatter charts with intervals.

`of_claims` makes a `chart` from claims' names, `axes` lays it out, and `svg` and `pgf` write it.
An audit draws a document's plot again and compares the bytes. So the same chart must give the same
bytes on every machine, and in every later release.
"""
