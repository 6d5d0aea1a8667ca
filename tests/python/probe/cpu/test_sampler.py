import sys
import threading
import time

import pytest
from support import TIMEOUT

from cellmeter.probe.cpu import sampler as sampler_module
from cellmeter.probe.cpu.sampler import IDLE, Sampler


class WatchedLock:
    """Skips the sampler's pauses, and tells when it parks."""

    def __init__(self, lock):
        self._lock = lock
        self.locked, self.release = lock.locked, lock.release
        self.parked = threading.Event()

    def acquire(self, timeout):
        if timeout < 0:
            self.parked.set()
        return self._lock.acquire(timeout=min(timeout, 0.0001))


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
    before = set(sys._current_frames())
    for _ in range(3):
        take_samples(sampler, 2)
        assert sampler._quiet.parked.wait(TIMEOUT)
    assert len(set(sys._current_frames()) - before) == 1


def test_a_run_is_sampled_though_it_leaves_a_thread_alone_that_is_about_to_wake():
    sampler, sampled = Sampler(), threading.Event()
    deadline = time.monotonic() + TIMEOUT
    while not sampler._wakes_soon:
        assert time.monotonic() < deadline
        sampler.add(int)
        sampler.remove(int)
        time.sleep(0.001)
    sampler.add(sampled.set)
    assert sampled.wait(TIMEOUT)
    sampler.remove(sampled.set)


class Timeline:
    """A run of the sampler against a made-up clock, in which each sample has a cost."""

    def __init__(self, monkeypatch, *, cost=0.0, outcome=None, is_computing=False):
        self.now = self.spent = 0.0
        self.samples = []
        self._cost, self._outcome = cost, outcome
        monkeypatch.setattr(sampler_module, "thread_time", lambda: self.spent)
        monkeypatch.setattr(sampler_module, "process_time", lambda: self.now * is_computing)

    def run(self, seconds):
        self._seconds, sampler = seconds, Sampler()
        sampler._quiet, sampler._jobs = self, [self._sample]
        with pytest.raises(TimeoutError):
            sampler._loop()
        return self

    def acquire(self, timeout):
        self.now += timeout
        if self.now > self._seconds:
            raise TimeoutError
        return False

    def _sample(self):
        self.samples.append(self.now)
        self.spent += self._cost
        self.now += self._cost
        return self._outcome


def test_a_spike_is_seen_if_it_lasts_a_fifth_of_the_run_so_far_or_300_ms(monkeypatch):
    samples = Timeline(monkeypatch).run(60).samples
    for before, after in zip([0, *samples], samples):
        assert after - before <= min(max(before / 5, 0.02), 0.3)
    assert len(samples) < 300


@pytest.mark.parametrize("cost", [0.0001, 0.005, 0.1])
def test_it_takes_no_more_than_a_hundredth_of_a_core(monkeypatch, cost):
    timeline = Timeline(monkeypatch, cost=cost).run(60)
    assert 0 < timeline.spent <= 0.6 + cost


def test_work_that_a_job_paces_itself_does_not_hold_up_the_samples(monkeypatch):
    assert len(Timeline(monkeypatch, cost=0.1, outcome=0.1).run(60).samples) > 150


def test_it_seldom_takes_the_gil_from_running_code_with_nothing_to_read(monkeypatch):
    def count(**case):
        return len(Timeline(monkeypatch, **case).run(0.5).samples)

    assert count(outcome=IDLE, is_computing=True) < 8
    assert count(outcome=IDLE) == count(is_computing=True) > 15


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


def test_a_job_in_a_hurry_gets_the_shortest_pause_whatever_it_costs(monkeypatch):
    samples = Timeline(monkeypatch, cost=0.002, outcome=sampler_module.HURRY).run(6).samples
    assert len(samples) == pytest.approx(6 / 0.012, abs=2)


def test_the_thread_outlives_a_refusal_of_its_own_memory(monkeypatch):
    refusals = [MemoryError()]

    def clock():
        if refusals:
            raise refusals.pop()
        return 0.0

    monkeypatch.setattr(sampler_module, "process_time", clock)
    sampler, sampled = Sampler(), threading.Event()
    sampler.add(sampled.set)
    assert sampled.wait(TIMEOUT)
    sampler.remove(sampled.set)
    assert not refusals
