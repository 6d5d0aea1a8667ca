import itertools
import threading

import pytest
from support import TIMEOUT

from cellmeter.probe.cpu import sampler as sampler_module
from cellmeter.probe.cpu.sampler import IDLE, Sampler


class WatchedLock:
    """Notes the sampler's pauses, and skips them."""

    def __init__(self, lock):
        self._lock = lock
        self.locked, self.release = lock.locked, lock.release
        self.pauses = []
        self.parked = threading.Event()

    def acquire(self, timeout):
        if timeout < 0:
            self.parked.set()
            return self._lock.acquire()
        if self.locked():
            self.pauses.append(timeout)
        return self._lock.acquire(timeout=0.0001)


@pytest.fixture
def sampler():
    sampler = Sampler()
    sampler._quiet = WatchedLock(sampler._quiet)
    yield sampler
    # A sample that is still under way would read the next test's clock.
    sampler._jobs.clear()
    assert sampler._quiet.parked.wait(TIMEOUT)


def take_samples(sampler, count):
    samples = threading.Semaphore(0)
    sampler.add(samples.release)
    for _ in range(count):
        assert samples.acquire(timeout=TIMEOUT)
    sampler._quiet.parked.clear()
    sampler.remove(samples.release)


def test_one_thread_parks_between_runs_and_wakes_for_the_next(sampler):
    before = set(threading.enumerate())
    for _ in range(3):
        take_samples(sampler, 2)
        assert sampler._quiet.parked.wait(TIMEOUT)
    assert [thread.name for thread in set(threading.enumerate()) - before] == ["cellmeter"]


def test_it_backs_off_from_10_to_250_ms_in_each_run(sampler, monkeypatch):
    monkeypatch.setattr(sampler_module, "thread_time", lambda: 0)
    for _ in range(2):
        take_samples(sampler, 60)
        assert sampler._quiet.parked.wait(TIMEOUT)
        pauses, sampler._quiet.pauses = sampler._quiet.pauses, []
        assert (pauses[0], pauses[-1]) == (0.01, 0.25)
        assert pauses == sorted(pauses)


@pytest.mark.parametrize(("excused", "pause"), [(None, 100), (0.75, 25)])
def test_a_costly_sample_earns_a_pause_unless_the_job_paces_it(
    sampler, monkeypatch, excused, pause
):
    monkeypatch.setattr(sampler_module, "thread_time", itertools.count().__next__)
    samples = threading.Semaphore(0)

    def job():
        samples.release()
        return excused

    sampler.add(job)
    for _ in range(2):
        assert samples.acquire(timeout=TIMEOUT)
    sampler.remove(job)
    assert sampler._quiet.pauses[-1] == pause


@pytest.mark.parametrize(
    ("cpu_seconds", "outcomes", "pause"),
    [(1, [IDLE], 0.08), (0, [IDLE], 0.011), (1, [None], 0.011), (1, [None, IDLE], 0.011)],
)
def test_it_stays_away_longer_from_running_code_only_with_nothing_to_read(
    sampler, monkeypatch, cpu_seconds, outcomes, pause
):
    monkeypatch.setattr(sampler_module, "thread_time", lambda: 0)
    monkeypatch.setattr(sampler_module, "process_time", itertools.count(step=cpu_seconds).__next__)
    monkeypatch.setattr(sampler_module, "LAST_DELAY", 0.011)
    samples = threading.Semaphore(0)
    jobs = [lambda outcome=outcome: outcome for outcome in outcomes[:-1]]
    jobs.append(lambda: samples.release() or outcomes[-1])
    with sampler._sampling:  # each `add` sets the pause back, so none may follow a sample
        for job in jobs:
            sampler.add(job)
    for _ in range(3):
        assert samples.acquire(timeout=TIMEOUT)
    last = sampler._quiet.pauses[-1]
    for job in jobs:
        sampler.remove(job)
    assert last == pause


def test_a_failing_job_does_not_stop_the_others(sampler):
    sampled = threading.Event()
    jobs = [lambda: 1 / 0, sampled.set]
    for job in jobs:
        sampler.add(job)
    assert sampled.wait(TIMEOUT)
    for job in jobs:
        sampler.remove(job)


def test_a_run_gives_up_its_jobs_when_it_ends(start_metered):
    metered = start_metered()
    metered.execute("from support.inside import meter")
    metered.run("during = len(meter().sampler._jobs)", resetHighWaterMark=False)
    assert metered.evaluate("during > 0, meter().sampler._jobs") == [True, []]
