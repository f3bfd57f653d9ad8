"""`python -m evidence_verify root.json`: the audit, with the core's libraries alone."""

import argparse
import json
import sys

from evidence_verify.api import verify
from evidence_verify.format.errors import EvidenceError
from evidence_verify.format.text import prepare_output
from evidence_verify.report.results import failure


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m evidence_verify",
        description="Recompute a ledger offline. Exit 0: it passes; 1: it fails; 2: not judged.",
    )
    parser.add_argument("root", metavar="LEDGER", help="a ledger's root.json, or its folder")
    parser.add_argument("--since", metavar="ROOT", help="a root that must be an ancestor")
    parser.add_argument("--trust", metavar="ALLOWED_SIGNERS", help="who may have signed the head")
    parser.add_argument("--effort", type=float, default=1, help="scale the limit on work")
    parser.add_argument("--plain", action="store_true", help="leave out the fast path")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument("-v", "--verbose", action="store_true", help="list what was not checked")
    arguments = parser.parse_args()
    try:
        audit = verify(
            arguments.root,
            since=arguments.since,
            trust=arguments.trust,
            effort=arguments.effort,
            plain=arguments.plain,
        )
    except EvidenceError as error:
        audit = failure(error)
    except KeyboardInterrupt:
        return 130
    prepare_output(sys.stdout)
    if arguments.json:
        print(json.dumps(audit.to_json(), indent=2))
    else:
        print(audit.text(verbose=arguments.verbose))
    return audit.exit_code


if __name__ == "__main__":
    sys.exit(main())
