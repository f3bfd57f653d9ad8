"""pytest's paths and test ids, in a revision that may lack some of them."""

from pathlib import Path

import pytest


class Selection:
    """pytest stops at an argument that it cannot find, where we list what is new or removed."""

    def __init__(self, config: pytest.Config) -> None:
        self._given: dict[str, tuple[Path, str]] = {}
        self._folder, self.collects = config.invocation_params.dir, True
        if config.option.pyargs:
            return
        for argument in config.args:
            path, _, within = argument.partition("::")
            self._given[argument] = (self._folder / path).resolve(), within
        paths = (argument.partition("::")[0] for argument in config.args)
        config.args[:] = [path for path in dict.fromkeys(paths) if (self._folder / path).exists()]
        self.collects = bool(config.args)

    def has(self, test: pytest.Item) -> bool:
        return not self._given or any(self._matches(one, test) for one in self._given)

    def missing(self, tests: list[pytest.Item]) -> list[str]:
        """The arguments that name nothing here."""
        return [
            argument
            for argument, (path, within) in self._given.items()
            if not path.exists() or (within and not any(self._matches(argument, t) for t in tests))
        ]

    def _matches(self, argument: str, test: pytest.Item) -> bool:
        path, within = self._given[argument]
        if not within:
            return test.path.is_relative_to(path) or test.path.is_relative_to(
                self._folder / argument
            )
        name = test.nodeid.partition("::")[2]
        inside = name == within or name.startswith((f"{within}::", f"{within}["))
        return inside and test.path.resolve() == path
