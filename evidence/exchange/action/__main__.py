import os
import sys
from collections.abc import Callable

from evidence.exchange.action import clone, gate, history, plan, runner
from evidence_verify.format.errors import EvidenceError
from evidence_verify.format.text import prepare_output


def _fetch(planned: plan.Plan) -> int:
    if planned.history or planned.measure:
        history.fetch()
    if planned.compares:
        gate.fetch(planned)
    return 0


_STEPS: dict[str, Callable[[plan.Plan], int]] = {
    "fetch": _fetch,
    "check": gate.check,
    "compare": gate.compare,
    "comment": gate.comment,
    "comment-on-run": gate.comment_on_run,
    "measure": history.measure,
    "push": history.push,
    "trends": history.trends,
    "head": history.head,
    "keep": history.keep,
    "site": history.site,
}


def main(step: str) -> int:
    os.environ["EVIDENCE_CACHE"] = str(runner.temporary("cache"))
    try:
        if step == "plan":
            plan.make()
            return 0
        if step not in ("compare", "measure"):
            clone.lend_the_token()
        os.chdir((planned := plan.load()).working_directory)
        return _STEPS[step](planned)
    except EvidenceError as error:
        runner.annotate("error", str(error))
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    prepare_output(sys.stdout)
    sys.exit(main(sys.argv[1]))
