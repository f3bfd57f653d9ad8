import json
import os
import sys

from evidence.qualification.client.jobs import Job

descriptors = [int(argument) for argument in sys.argv[1:]]
for descriptor in descriptors:
    os.set_inheritable(descriptor, False)
with open(descriptors[0]) as jobs, open(descriptors[1], "w", buffering=1) as replies:
    while line := jobs.readline():
        Job(json.loads(line)).run(lambda x: print(json.dumps(x), file=replies), jobs.readline)
