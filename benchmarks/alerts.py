"""Simulates `gradewell watch`'s alarms: how often they are false, and how soon they come.

Each stream of values goes through the product's own alarm. The peers' rule, a fixed threshold on a
window, gets the same streams.
"""

import argparse
import bisect
import statistics
from itertools import pairwise

import numpy as np

from gradewell.analysis.monitoring.alarm import Alarm
from gradewell.analysis.monitoring.silence import is_unusual_silence
from gradewell.records.period import DAY, HOUR, MINUTE

WINDOW = 100
random = np.random.default_rng(21)


def failures(pass_rate, size):
    return (random.random(size) >= pass_rate).astype(float).tolist()


def switches(alarm, values, limit, is_share=True):
    """The places at which the alarm goes on or off."""
    return (n for n, x in enumerate(values, 1) if alarm.add(x, n, limit, is_share=is_share))


def false_alarms(values, limit, is_share):
    alarm, count = Alarm(), 0
    for _ in switches(alarm, values, limit, is_share):
        alarm.is_on, count = False, count + 1  # so that no value goes unwatched
    return count


def window_alarms(values, limit):
    is_over = np.convolve(values, np.ones(WINDOW), "valid") > limit * WINDOW + 1e-9
    return int((is_over[1:] & ~is_over[:-1]).sum())


def at_the_limit(size):
    streams = {
        "a pass rate of 0.90": (failures(0.9, size), 0.1, True),
        "an error rate of 1%": (failures(0.99, size), 0.01, True),
        "a log-normal latency": (random.lognormal(0, 1, size).tolist(), float(np.exp(0.5)), False),
    }
    for name, (values, limit, is_share) in streams.items():
        ours, theirs = false_alarms(values, limit, is_share), window_alarms(values, limit)
        print(f"{name}, {size:,} traces: {ours} false alarms; a window of {WINDOW}: {theirs:,}")


def incident(before, during, after, rounds):
    """With a minimum of 0.90."""
    delays, recoveries, repeated = [], [], 0
    for _ in range(rounds):
        alarm = Alarm()
        list(switches(alarm, failures(before, 300), 0.1))
        delays.append(next(switches(alarm, failures(during, 20_000), 0.1)))
        repeated += any(list(switches(alarm, failures(during, 1_000), 0.1)))
        if alarm.is_on:
            recoveries.append(next(switches(alarm, failures(after, 30_000), 0.1), 30_000))
    print(
        f"{before} to {during} to {after}: alert after a median of {statistics.median(delays):.0f} "
        f"traces (90% within {np.percentile(delays, 90):.0f}); recovery after "
        f"{statistics.median(recoveries):.0f}; {repeated} of {rounds} ended wrongly within 1,000"
    )


def silences(name, per_minute, days=28):
    """`per_minute(day, hour)` is the rate of traces. An outage starts on a Wednesday at 14:00."""
    hours = [(day, hour) for day in range(days + 3) for hour in range(24)]
    times = sorted(
        day * DAY + (hour + offset) * HOUR
        for day, hour in hours
        for offset in random.random(random.poisson(60 * per_minute(day % 7, hour))).tolist()
    )

    def has(start, end):
        return bisect.bisect_left(times, start) < bisect.bisect_left(times, end)

    def alert_after(last, following):
        checks = np.arange(last + 2 * MINUTE, following, MINUTE).tolist()
        return next((x - last for x in checks if is_unusual_silence(last, x, times[0], has)), None)

    gaps = [(a, b) for a, b in pairwise(times) if a < days * DAY]
    false = [int(a // DAY) + 1 for a, b in gaps if alert_after(a, b)]
    last = times[bisect.bisect(times, (days + 2) * DAY + 14 * HOUR)]
    delay = alert_after(last, last + DAY)
    caught = f"after {delay / MINUTE:.0f} min" if delay else "not within a day"
    print(f"{name}: false alerts on days {false} of {days}; an outage is told {caught}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=int, default=2_000_000)
    parser.add_argument("--rounds", type=int, default=400)
    options = parser.parse_args()
    at_the_limit(options.traces)
    for rates in ((0.9, 0.75, 0.9), (0.97, 0.75, 0.97), (0.9, 0.85, 0.95), (0.95, 0.2, 0.95)):
        incident(*rates, options.rounds)
    silences("20 traces a minute", lambda day, hour: 20)
    silences("1 trace a minute", lambda day, hour: 1)
    silences("2 a minute in office hours", lambda day, hour: 2 * (day < 5 and 9 <= hour < 18))


if __name__ == "__main__":
    main()
