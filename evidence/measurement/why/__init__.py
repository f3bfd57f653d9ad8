"""Why a candidate is slower. After the timing, both sides are profiled and set beside each other.

Nothing here bears on a verdict, and no audit recomputes it.
"""
