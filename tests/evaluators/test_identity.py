"""A grader is its code and all that the code holds, and nothing else."""

import os
import subprocess
import sys
import textwrap
from importlib import import_module, invalidate_caches
from itertools import count
from pathlib import Path

import pytest

from gradewell.evaluators import contains, evaluator, exact_match, tool_calls
from gradewell.evaluators.grading import as_evaluators

_NUMBERS = count()


def identity_of(given):
    return as_evaluators(given)[0].identity


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Imports the text as a fresh project, and gives its `check`."""

    def load(source, helper=""):
        folder = tmp_path / str(next(_NUMBERS))
        folder.mkdir()
        (folder / "own_checks.py").write_text(textwrap.dedent(source), "utf-8")
        (folder / "own_helper.py").write_text(helper, "utf-8")
        monkeypatch.syspath_prepend(folder)
        monkeypatch.chdir(folder)
        for name in ("own_checks", "own_helper"):
            sys.modules.pop(name, None)
        invalidate_caches()
        return import_module("own_checks").check

    return load


SETTINGS = {
    "closure": "def make(n):\n return lambda outputs: len(outputs) < n\ncheck = make(VALUE)",
    "named key": "def make(key):\n return lambda outputs: key in outputs\n"
    "check = make('expected_answer_' + str(VALUE))",
    "default": "def make(n):\n return lambda outputs, n=n: n\ncheck = make(VALUE)",
    "partial": "from functools import partial\ndef f(outputs, words): return words\n"
    "check = partial(f, words={'a': [VALUE]})",
    "global": "N = {VALUE}\ndef check(outputs): return [n for n in outputs if n in N]",
    "helper": "def n(): return VALUE\ndef check(outputs): return n()",
    "cached helper": "from functools import cache\n@cache\ndef n(): return VALUE\n"
    "def check(outputs): return n()",
    "module": "import own_helper\ndef check(outputs): return own_helper.limit()",
    "late import": "def check(outputs):\n from own_helper import limit\n return limit()",
    "field": "class C:\n def __init__(self, n): self._set(n)\n def _set(self, n): self._n = n\n"
    " def __call__(self, outputs): return self._n\ncheck = C(VALUE)",
    "slots": "from dataclasses import dataclass\n@dataclass(slots=True)\nclass C:\n n: int\n"
    " def ok(self, outputs): return self.n\ncheck = C(VALUE).ok",
    "base class": "class B:\n N = VALUE\nclass C(B):\n def __call__(self, outputs): return self.N\n"
    "check = C()",
    "pattern": "import re\nfind = re.compile('a' * 300 + str(VALUE)).search\n"
    "def check(outputs): return find('')",
    "model": "from pydantic import BaseModel, Field\nclass M(BaseModel):\n"
    " n: int = Field(le=VALUE)\ndef check(outputs): return M(**outputs)",
    "array": "import numpy\nA = numpy.arange(5000)\nA[2500] = VALUE\ndef check(outputs): return A",
    "traced": "import gradewell as gw\n@gw.trace\ndef check(outputs): return VALUE",
    "built-in": "from gradewell.evaluators import contains\nhas = contains(str(VALUE))\n"
    "def check(outputs): return has(outputs=outputs)",
    "one line": "check = {5: lambda outputs: 1, 500: lambda outputs: 2}[VALUE]",
    "beside a counter": "S = {'n': VALUE, 'calls': 0}\n"
    "def check(outputs):\n S['calls'] += 1\n return S['n']",
    "no source": "exec('def check(outputs): return VALUE')",
}


@pytest.mark.parametrize("source", SETTINGS.values(), ids=SETTINGS)
def test_a_setting_makes_another_grader_and_a_comment_does_not(load, source):
    def made(value, before=""):
        helper = f"{before}def limit(): return {value}"
        return identity_of(load(before + source.replace("VALUE", value), helper))

    assert made("5") == made("5", "# 주석\n\n") != made("500")


def test_layout_docstrings_and_other_functions_do_not_count(load):
    one = load("def check(outputs): return outputs and 'a' in outputs or len(outputs)>3")
    other = load('''
        def agent(inputs): ...

        def check(
            outputs,
        ):
            """Long, or has an a."""
            return (
                outputs  # not empty
                and "a" in outputs
                or len(outputs) > 3
            )
    ''')
    assert identity_of(one) == identity_of(other)


def test_code_that_was_edited_after_its_import_is_not_taken_for_the_new_code(load):
    new = identity_of(load("def check(outputs): return 500"))
    old = load("def check(outputs): return 5")
    Path("own_checks.py").write_text("def check(outputs): return 500")
    assert identity_of(old) != new


STATE = {
    "list": "seen = []\ndef check(outputs):\n seen.append(outputs)\n return True",
    "global": "n = 0\ndef check(outputs):\n global n\n n += 1\n return True",
    "cache": "C = {}\ndef get(k):\n C[k] = 1\n return 1\ndef check(outputs): return get(0)",
    "nonlocal": "def make():\n n = 0\n def check(outputs):\n  nonlocal n\n  n += 1\n  return True\n"
    " return check\ncheck = make()",
    "fields": "from functools import cached_property\nclass C:\n def __init__(self): self.n = 0\n"
    " @cached_property\n def model(self): return 1\n def note(self, o): self.last = o\n"
    " def __call__(self, outputs):\n  self.n += self.model\n  self.note(outputs)\n  return True\n"
    "check = C()",
    "default": "def check(outputs, seen=[]):\n seen.append(1)\n return True",
    "partial": "from functools import partial\ndef f(outputs, seen):\n seen.add(1)\n return True\n"
    "check = partial(f, seen=set())",
}


@pytest.mark.parametrize("source", STATE.values(), ids=STATE)
def test_counters_and_caches_do_not_count(load, source):
    check = load(source)
    before = identity_of(check)
    assert as_evaluators(check)[0](outputs="a")
    assert identity_of(check) == before


def test_it_is_the_same_in_another_process_checkout_and_with_another_key(tmp_path):
    source = """
        import logging, os, pathlib, threading
        from gradewell.evaluators import evaluator
        WORDS, LOCK, LOG = {"a", "b", "c", "d"}, threading.Lock(), logging.getLogger("x")
        TABLE, NOTHING = {word: 1 for word in WORDS}, object()
        TOKEN, RULES = os.environ["SHOP_API_KEY"], pathlib.Path(__file__).parent / "rules"
        def check(outputs):
            return outputs in {"x", "y", "z"}, WORDS, LOCK, LOG, TABLE, NOTHING, TOKEN, RULES
        print(evaluator(check).identity)
    """
    printed = set()
    for seed in "12":
        (folder := tmp_path / seed).mkdir()
        (folder / "c.py").write_text(textwrap.dedent(source))
        variables = os.environ | {"PYTHONHASHSEED": seed, "SHOP_API_KEY": f"sk-{seed}a9Fq" * 5}
        printed.add(subprocess.check_output([sys.executable, "c.py"], cwd=folder, env=variables))
    assert len(printed) == 1


def test_a_built_in_is_its_options_and_the_functions_among_them():
    def close(most):
        return tool_calls(arguments=lambda actual, expected: actual["n"] < most)

    assert identity_of(contains("a")) == identity_of('contains("a")') != identity_of(contains("b"))
    assert identity_of(close(1)) == identity_of(close(1)) != identity_of(close(2))


def test_a_built_in_keeps_its_identity_when_its_file_moves(monkeypatch):
    def identities():
        held = exact_match()
        return held.identity, evaluator(lambda outputs: held(outputs=outputs)).identity

    before, module = identities(), exact_match.__wrapped__.__globals__
    monkeypatch.setitem(module, "__name__", "gradewell.evaluators.elsewhere")
    assert identities() == before
