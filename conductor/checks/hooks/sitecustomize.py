"""Loaded through PYTHONPATH, this makes unittest write a report into this folder, however it is started.

It also gives each run of pytest its own report.
"""

from __future__ import annotations

import os
import sys
import time
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Sequence
    from unittest import TestCase, TestResult

FOLDER = os.path.dirname(os.path.abspath(__file__))
PROJECT = os.path.dirname(os.path.dirname(os.path.realpath(FOLDER)))
ASKED = "CONDUCT_RUNNER_ASKED"


def describe(test: TestCase, status: str, message: str = "") -> dict[str, str]:
    """Names a test after its file, because the name of its module depends on how unittest was started."""
    module = type(getattr(test, "test_case", test)).__module__  # A subtest has a test_case.
    path = getattr(sys.modules.get(module), "__file__", None) or os.sep
    name, file = test.id(), os.path.relpath(os.path.realpath(path), PROJECT)
    if file.startswith(os.pardir):
        file = ""
    elif name.startswith(module + "."):
        name = os.path.splitext(file)[0].replace(os.sep, ".") + name[len(module):]
    if type(test).__name__ == "_FailedTest":
        name, status = name.split("_FailedTest.")[-1], "does-not-compile"
    return {"name": name, "status": status, "file": file, "message": message}


def results(result: TestResult, passed: list[TestCase]) -> list[dict[str, str]]:
    tests = [describe(test, "passed") for test in passed]
    tests += [describe(test, "skipped") for test, _ in result.skipped + result.expectedFailures]
    tests += [describe(test, "failed", "unexpected success") for test in result.unexpectedSuccesses]
    for test, text in result.failures + result.errors:
        tests.append(describe(test, "failed", text))
    # A test whose subtests fail has no result of its own, and it must have one to be seen to pass later.
    parents = {test.test_case: None for test, _ in result.failures + result.errors if hasattr(test, "test_case")}
    return tests + [describe(test, "failed") for test in parents]


def record(runner: ModuleType) -> None:
    """Changes unittest's text runner so that it also writes the report."""
    run, add_success = runner.TextTestRunner.run, runner.TextTestResult.addSuccess
    passed: list[tuple[TestResult, TestCase]] = []

    def recording_success(self: TestResult, test: TestCase) -> None:
        passed.append((self, test))
        add_success(self, test)

    def recording_run(self: Any, suite: Any) -> TestResult:
        if ASKED in os.environ or "PYTEST_CURRENT_TEST" in os.environ:  # A test has started this runner.
            return run(self, suite)
        import json

        os.environ[ASKED] = "1"
        path = os.path.join(FOLDER, "%d-%s.tests" % (os.getpid(), os.urandom(4).hex()))
        open(path, "w").close()  # A report that stays empty shows that the runner ended before any result.
        try:
            result = run(self, suite)
        finally:
            os.environ.pop(ASKED, None)
        own = [test for owner, test in passed if owner is result]
        tests = results(result, own)
        with open(path, "w") as report:
            json.dump(tests, report)
        if len(tests) < result.testsRun:  # The project's own result class keeps its passes to itself.
            os.remove(path)
        return result

    runner.TextTestRunner.run = recording_run
    runner.TextTestResult.addSuccess = recording_success


class Finder:
    """Waits for unittest to be imported, so that no other Python program is changed or slowed down."""

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name == "unittest.main" and "unittest.runner" not in sys.modules:
            sys.meta_path.remove(self)
            __import__("unittest.runner")
            record(sys.modules["unittest.runner"])
        return None


def load_other_sitecustomize() -> None:
    """Runs the sitecustomize module that this one hides, if there is one."""
    spec = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if os.path.abspath(entry) != FOLDER])
    if spec and spec.loader:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


if "PYTEST_CURRENT_TEST" not in os.environ:  # A pytest that a test starts writes the report that its parent then overwrites.
    os.environ["CONDUCT_PYTEST_RUN"] = "-%d-%d" % (time.time() * 1000, os.getpid())  # The names sort in the order of the runs.
sys.meta_path.insert(0, Finder())
load_other_sitecustomize()
