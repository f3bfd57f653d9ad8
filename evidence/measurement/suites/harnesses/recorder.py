"""Stands where a build tool would start a test program, and notes how it would have.

It is run as `python -I -S recorder.py FOLDER PROGRAM WORD...`. So the tool itself has read the
user's options, and nothing here needs to know them.
"""

import json
import os
import shutil
import sys
import tempfile


def main() -> None:
    folder, program, *words = sys.argv[1:]
    own = tempfile.mkdtemp(dir=folder)
    job = {
        "program": shutil.copy(program, own),  # Go deletes it
        "words": [program, *words],
        "folder": os.getcwd(),
        "environment": dict(os.environ),
    }
    with open(os.path.join(own, "job.json"), "w") as file:
        json.dump(job, file)


if __name__ == "__main__":
    main()
