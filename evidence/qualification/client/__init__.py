"""Makes the requests, as a process of its own, which can be killed if one hangs.

`python -m evidence.qualification.client` gets jobs over its channel, and replies to each. Meanwhile
it says how long the most stalled client has had no answer. So that it starts quickly, it imports
nothing else of evidence but the search for secrets, and the waiting for a function's result.
"""
