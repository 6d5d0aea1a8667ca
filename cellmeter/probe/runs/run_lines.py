"""Joins the tracker of a run's lines to its readings, the slate and its record."""

from __future__ import annotations

from ..lines.ledger import Gauges
from ..lines.numbering import Cell, Place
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
        self._cpu, gpu = measurement.trackers
        self._were_measured = False
        gauges = Gauges(self._cpu_stretch, gpu.turn, self._announce)
        cell = Cell(run["cell_id"], run["source_hash"])
        self._tracker = lines.start(cell, measurement.source, gauges)
        meter.sampler.add(self._tracker.ledger.threads.sample)

    def _cpu_stretch(self, seconds: float) -> Stretch:
        stretch = self._cpu.turn(seconds, may_reset=self._meter.may_reset_within_runs)
        # Another line is running in a subshell.
        return stretch._replace(is_shared=True) if len(self._meter.running_lines) > 1 else stretch

    def _announce(self, place: Place) -> None:
        cell, first, last = place
        running = self._meter.running_lines
        running[self._number] = f'"{self._number}":[{first},{last},{cell.json}]'
        self._meter.slate.write(LINES, f"{{{','.join(running.values())}}}")

    def finish(self, error: BaseException | None) -> None:
        self._meter.sampler.remove(self._tracker.ledger.threads.sample)
        self._were_measured = self._tracker.finish(error)
        self._meter.running_lines.pop(self._number, None)

    def add_to(self, record: RecordJson) -> None:
        entries, cpu = self._tracker.entries(record["execution_count"]), record["cpu"]
        if not self._were_measured or cpu["start"] is None or cpu["peak"] is None:
            return
        cpu["rise"] = rise = max(self._cpu.course.rise, cpu["peak"] - cpu["start"])
        for entry in entries:
            # Children that turned out to be Dask's workers have left the cell's figures.
            entry["needed"] = min(entry["needed"] or 0, rise)
            entry["consumed"] = min(entry["consumed"] or 0, rise)
        if entries:
            record["lines"] = entries
