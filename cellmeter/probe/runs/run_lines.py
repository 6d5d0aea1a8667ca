"""Joins the tracker of a run's lines to its readings, the slate and its record."""

from __future__ import annotations

from time import perf_counter

from ..lines.ledger import Gauges
from ..lines.numbering import Place, WrittenCell
from ..lines.tracker import LineMeter
from ..record.course import Stretch
from ..record.protocol import RunIdentity
from ..record.types import RecordJson
from ..system.slate import LINES
from .meter import Measurement, Meter


class RunLines:
    def __init__(
        self, lines: LineMeter, meter: Meter, measurement: Measurement, run: RunIdentity
    ) -> None:
        assert measurement.trackers is not None
        self._meter = meter
        self._number = run["run"]
        self._cpu, self._gpu = measurement.trackers
        self._gpu.has_lines = True
        self._ended_at: float | None = None
        self._were_measured: bool | None = None
        gauges = Gauges(self._cpu_stretch, self._gpu_stretch, self._announce)
        cell = WrittenCell(run["cell_id"], run["source_hash"], measurement.source)
        self._tracker = lines.start(cell, measurement.source, gauges)
        meter.sampler.add(self._tracker.ledger.threads.sample)

    def _cpu_stretch(self, seconds: float) -> Stretch:
        if self._ended_at:
            stretch = self._cpu.last_stretch()
        else:
            stretch = self._cpu.turn(seconds, may_reset=self._meter.may_reset_within_runs)
        # Another line is running in a subshell.
        return stretch._replace(is_shared=True) if len(self._meter.running_lines) > 1 else stretch

    def _gpu_stretch(self) -> Stretch | None:
        return self._gpu.last_stretch() if self._ended_at else self._gpu.turn()

    def _announce(self, place: Place) -> None:
        cell, first, last = place
        running = self._meter.running_lines
        running[self._number] = f'"{self._number}":[{first},{last},{cell.json}]'
        self._meter.slate.write(LINES, f"{{{','.join(running.values())}}}")

    def place_of(self, error: BaseException | None) -> Place | None:
        return None if error is None else self._tracker.place_of(error)

    def stop(self, error: BaseException | None, *, collects_garbage: bool) -> None:
        """The run's last reading will end the last line, unless a collection comes between."""
        self._meter.sampler.remove(self._tracker.ledger.threads.sample)
        if collects_garbage:
            self.finish(error)
        self._ended_at = perf_counter()

    def finish(self, error: BaseException | None) -> None:
        if self._were_measured is None:
            self._were_measured = self._tracker.finish(error, self._ended_at or perf_counter())
            self._meter.running_lines.pop(self._number, None)

    def add_to(self, record: RecordJson) -> None:
        entries, cpu = self._tracker.entries(record["execution_count"]), record["cpu"]
        if not self._were_measured or cpu["start"] is None or cpu["end"] is None:
            return
        cpu["rise"] = rise = max(self._cpu.course.rise, (cpu["peak"] or 0) - cpu["start"])
        for entry in entries:
            # Children that turned out to be Dask's workers have left the cell's figures.
            entry["needed"] = min(entry["needed"] or 0, rise)
            entry["consumed"] = min(entry["consumed"] or 0, rise)
        if entries:
            record["lines"] = entries
