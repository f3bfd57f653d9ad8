"""Makes the requests, as a process of its own, which can be killed if one hangs.

`python -m evidence.qualification.client IN OUT` reads jobs and writes replies, each a line of JSON.
Meanwhile it says how long the most stalled client has had no answer. So that it starts quickly, it
imports nothing of evidence but the search for secrets.
"""
