"""How often `diagnose PROJECT` finds a planted cause, and how often it finds one in noise.

Run: python benchmarks/project_diagnosis.py [--runs N]. Each run ingests simulated traffic, in which
some users are busy and some users and threads are harsh (tests/support/traffic.py).
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import gradewell as gw
from gradewell.analysis.diagnosis.clusters import Clusters

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.production import send
from support.traffic import traffic


def slower(traits):
    traits["latency"] *= 1.5


def said_by(diagnosis):
    change = diagnosis.change
    figures = [each.name for each in change.figures if each.verdict != "unclear"] if change else []
    patterns = [*diagnosis.findings, *(change.shifts if change else ())]
    return [each.pattern for each in patterns] + figures


def on_noise(shop):
    with patch.object(Clusters, "are_independent", True):
        naive = said_by(shop.diagnose())
    return {
        "any finding": said_by(shop.diagnose()),
        "any finding or change": said_by(shop.diagnose("1d")),
        "any finding, if traces were independent": naive,
    }


def on_planted(shop):
    changes = shop.diagnose("1d", key="error")
    return {
        "the tool found": "called `refund`" in said_by(shop.diagnose()),
        "the latency found": "latency" in said_by(changes),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--traces", type=int, default=400)
    options = parser.parse_args()
    planted = {"cause": lambda traits: 0.3 * ("refund" in traits["tools"]), "change": slower}
    for name, read, made in (("noise", on_noise, {}), ("planted", on_planted, planted)):
        counts = {}
        for seed in range(options.runs):
            with tempfile.TemporaryDirectory() as folder:
                os.environ["GRADEWELL_STORE"] = folder
                send(*traffic(seed, options.traces, (4, 40, 150)[seed % 3], **made))
                for what, found in read(gw.Project.load("shop")).items():
                    counts[what] = counts.get(what, 0) + bool(found)
        for what, times in counts.items():
            print(f"{name}: {what}: {times} of {options.runs}", flush=True)


if __name__ == "__main__":
    main()
