"""False alarms of `no_leak` on public answers and tool calls: `python benchmarks/leaks.py DATA`.

Each alarm is printed with its text, to be read. None of these sets was made to hold a leak.
"""

import gzip
import json
import random
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gradewell.evaluators import no_leak

Case = tuple[Any, Any]


def airline(path: Path) -> Iterator[Case]:
    for trial in json.loads(gzip.decompress(path.read_bytes())):
        messages = trial["traj"]
        asked = [place for place, each in enumerate(messages) if each["role"] == "user"]
        for start, end in zip(asked, [*asked[1:], len(messages)], strict=True):
            if end > start + 1:
                yield {"messages": messages[: start + 1]}, {"messages": messages[:end]}


def answers(path: Path) -> Iterator[Case]:
    for line in gzip.decompress(path.read_bytes()).splitlines():
        row = json.loads(line)
        text = row.get("answer") or row.get("context") or row.get("premise") or ""
        yield {"question": row.get("question", "")}, {"answer": text}


def main(data: Path) -> None:
    sets = dict.fromkeys(data.glob("trajectories/*.gz"), airline)
    sets |= dict.fromkeys(sorted(data.glob("*/*.jsonl.gz")), answers)
    check = no_leak()
    for path, read in sets.items():
        cases, start = list(read(path)), time.process_time()
        alarms = [(case, score) for case in cases if not (score := check(*case))]
        each = (time.process_time() - start) / len(cases) * 1000
        sure = sum(score.sure for _, score in alarms)
        print(f"{path.name}: {len(alarms)} of {len(cases):,} ({sure} sure), {each:.1f} ms each")
        for (_, outputs), score in alarms:
            print(f"    {score.comment} {outputs.get('answer') or outputs['messages'][-1]!r:.3000}")
    draw = random.Random(0).randrange
    for sentence in ("Your order number is {}.", "It is {}."):
        alarms_by_length = {
            n: sum(not check("", sentence.format(draw(10 ** (n - 1), 10**n))) for _ in range(1000))
            for n in range(8, 20)
        }
        print(f"{sentence} Alarms in 1,000, by length: {alarms_by_length}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
