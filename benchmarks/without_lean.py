"""`python -m benchmarks.without_lean MODULE ARGUMENTS`: a server or a worker that takes every proof as sound."""

import runpy
import sys

from lemmata.layout import STATEMENT_PREFIX
from lemmata.lean.checker import Accepted, Checker


def _accept(_checker, candidate, *_):
    children = [module for module in candidate.header.imports if module.startswith(STATEMENT_PREFIX)]
    return Accepted(False, children, [], [], b"")


if __name__ == "__main__":
    Checker.judge_proof = _accept
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__")
