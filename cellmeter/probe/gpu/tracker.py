"""The GPU rows of a run: one for each card that the kernel used."""

from __future__ import annotations

import weakref
from collections.abc import Collection

from ..record.course import Stretch
from ..record.reasons import Reason, describe, reason
from ..record.types import AllocatorJson, DriverJson, GpuJson, HolderJson
from ..system.clocks import thread_time
from .frameworks.allocators import UNUSED, Allocator, Counters, Identity
from .meter import GpuMeter, GpuReading
from .nvidia.driver import has_nvidia_driver
from .nvidia.in_use import may_hold_unlisted_child
from .nvidia.nvml import Card, CardReading
from .other_makes import may_have_other_gpu
from .tracks import AllocatorTrack, CardTrack, Series

# A cell that says one of these may hide its own peak, if we do not hear of resets.
PEAK_RESETS = ("reset_peak_memory_stats", "reset_max_memory", "reset_memory_stats")
# Why the driver has no figures for a card that is not NVIDIA's.
OTHER_MAKES = {"rocm": "amd-gpu", "mps": "apple-gpu"}


class Row:
    """A card, with the allocators that are on it."""

    def __init__(self, card: Card | None, index: int | None, backend: str) -> None:
        self.card = card
        self.index = index
        self.backend = backend
        self.identity = Identity()
        self.allocators: dict[Allocator, AllocatorTrack] = {}
        self.is_out_of_memory = False
        # It has a row only because it had no room for the kernel.
        self.is_unentered = False


def _place(row: Row) -> tuple[bool, int]:
    return row.index is None, row.index or 0


def _sum(parts: list[Series]) -> Series:
    """Peaks need not coincide, so each is set on the least that the others then held."""
    if len(parts) == 1:
        return parts[0]
    starts, ends = [part.start for part in parts], [part.end for part in parts]
    total = Series(None if None in starts else sum(filter(None, starts)))
    total.add(None if None in ends else sum(filter(None, ends)))
    floors = [min(part.start or 0, part.end or 0) for part in parts]
    rise = max((part.peak or 0) - floor for part, floor in zip(parts, floors))
    if total.peak is not None:
        total.peak = max(total.peak, sum(floors) + rise)
    return total


def _least_at_peak(held: Series, reserved: Series) -> int | None:
    """The samples may have missed a cache that was filled and emptied, but its counter has not."""
    pairs = ((held.start, reserved.start), (held.end, reserved.end))
    outside = [whole - part for whole, part in pairs if whole is not None and part is not None]
    return (reserved.peak or 0) + max(min(outside), 0) if len(outside) == len(pairs) else None


class GpuTracker:
    def __init__(self, meter: GpuMeter, first: GpuReading | None, source: str) -> None:
        """`first` is None for a run that began with no GPU in sight."""
        first = first or GpuReading({}, {}, {}, set())
        self._meter = meter
        self._source = source
        self.has_lines = False
        self._asked_driver = first.asked_driver
        self._driver_failure_at_start = meter.nvml.failure if first.asked_driver else None
        self._failures = dict(first.failures)
        self._unread_at_start = set(first.failures)
        self._cards = {uuid: CardTrack(*card, first.pids) for uuid, card in first.cards.items()}
        self._allocators: dict[tuple[Allocator, int], AllocatorTrack] = {}
        for allocator, devices in first.allocators.items():
            for index, counters in devices.items():
                self._track_of(allocator, index, counters)
        meter.followers = [*(each for each in meter.followers if each()), weakref.ref(self)]
        # A framework may start in mid-run.
        self.needs_samples = bool(self._allocators) or has_nvidia_driver() or may_have_other_gpu()

    def _track_of(
        self, allocator: Allocator, index: int, first: Counters = UNUSED
    ) -> AllocatorTrack:
        if (allocator, index) not in self._allocators:
            track = AllocatorTrack(
                None if allocator in self._unread_at_start else first,
                may_reset=not allocator.hears_resets
                and any(call in self._source for call in PEAK_RESETS),
            )
            self._allocators[allocator, index] = track
        return self._allocators[allocator, index]

    def note_reset(self, allocator: Allocator, index: int, before: Counters) -> None:
        if any(before):
            self._track_of(allocator, index).note_reset(before)

    def sample(self) -> float | None:
        """The time of opening the driver, which is slow but done once, and so earns no pause."""
        was_open, began = self._meter.nvml.is_open, thread_time()
        self._read(is_sample=True)
        return thread_time() - began if self._meter.nvml.is_open and not was_open else None

    def _read(self, *, is_sample: bool = False, also: Collection[Card] = ()) -> None:
        known = [track.card for track in self._cards.values()]
        self._note(self._meter.read(is_sample=is_sample, also=[*known, *also]))

    def turn(self, *, may_reset: bool) -> Stretch | None:
        """Ends a stretch, and begins the next. Of all allocators, if any is in use."""
        now = self._meter.read_allocators()
        if not self._allocators and not any(now.allocators.values()):
            return None
        self._note(now)
        stretch = self.cut()
        if may_reset:
            self._meter.reset_peaks(now, "unseen")
        return stretch

    def cut(self) -> Stretch | None:
        """The same, at the last reading."""
        parts = [track.turn() for track in self._allocators.copy().values()]
        if len(parts) < 2:
            return parts[0] if parts else None
        starts, ends, highs, exacts, _ = zip(*parts)
        return Stretch(sum(starts), sum(ends), sum(highs), all(exacts))

    def _note(self, now: GpuReading) -> None:
        self._asked_driver |= now.asked_driver
        self._failures.update(now.failures)
        for uuid, (card, reading) in now.cards.items():
            if uuid not in self._cards:
                # We held nothing there at the start, unless the driver failed to say so.
                why = self._driver_failure_at_start
                first = CardReading(None, None, None, None if why else {}, why)
                self._cards[uuid] = CardTrack(card, first, now.pids)
            self._cards[uuid].add(reading, now.pids)
        for allocator, devices in now.allocators.items():
            for index in devices:
                self._track_of(allocator, index)
        # A copy, since a reset on another thread may add one.
        for (allocator, index), track in self._allocators.copy().items():
            if allocator in now.allocators:
                track.add(now.allocators[allocator].get(index, UNUSED))
            elif allocator in now.failures:
                track.add(None)

    def first_figures(self) -> list[GpuJson]:
        try:
            return [self._figures(row, is_final=False) for row in self._rows()]
        except Exception:  # `finish` meets the same fault, and reports it
            return []

    def finish(self, error: BaseException | None = None) -> tuple[list[GpuJson], list[Reason]]:
        try:
            self._read()
            used = self._rows()
            if error is not None:
                self._mark_full_card(error, used)
            used.sort(key=_place)
            rows = [self._figures(row, is_final=True) for row in used]
            unopened = self._meter.nvml.unopened if self._asked_driver else None
            if unopened and len(self._meter.cards_with_context()) <= len(rows):
                unopened = None  # it is not in use, or its row says why
        except Exception as fault:
            return [], [reason("driver-failed", describe(fault))]
        in_rows = {allocator for allocator, _ in self._allocators}
        notes = [why for allocator, why in self._failures.items() if allocator not in in_rows]
        failure = self._meter.nvml.failure if self._asked_driver else None
        if failure and failure["code"] != "no-driver" and not rows:
            notes.append(failure)
        elif unopened:
            notes.append(unopened)
        return rows, notes

    def _rows(self) -> list[Row]:
        meter = self._meter
        rows: dict[object, Row] = {}
        for (allocator, index), track in self._allocators.copy().items():
            identity, card = meter.locate(allocator, index)
            key = card.uuid if card else (allocator.backend, index)
            row = rows.setdefault(key, Row(card, index, allocator.backend))
            row.allocators[allocator] = track
            if identity.name:
                row.identity = identity
        used = [card for card in meter.cards_with_context() if card]
        used += [
            track.card
            for track in self._cards.values()
            if track.is_listed or may_hold_unlisted_child(track.whole.peak, len(self._cards))
        ]
        for card in used:
            if card.uuid not in rows:
                numbering = meter.numbering()
                number = numbering.index(card) if card in numbering else None
                if number in (row.index for row in rows.values()):
                    number = None
                rows[card.uuid] = Row(card, number, "cuda")
        return sorted(rows.values(), key=_place)

    def _mark_full_card(self, error: BaseException, rows: list[Row]) -> None:
        """Adds its row if the kernel never got onto the card."""
        from .out_of_memory import find_shortage, likeliest_card

        shortage = find_shortage(error)
        if shortage is None:
            return
        is_apple = shortage.backend == "mps"
        in_use = {
            row.index: row
            for row in rows
            if row.index is not None and (row.backend == "mps") == is_apple
        }
        cards = dict(enumerate(self._meter.numbering())) if shortage.backend == "cuda" else {}
        self._read(also=[card for card in cards.values() if card])
        readings = {index: self._last_reading(card) for index, card in cards.items()}
        free = {index: r.free for index, r in readings.items() if r and r.free is not None}
        index = likeliest_card(shortage, in_use, free)
        card = cards.get(index)
        row = in_use.get(index) or next((row for row in rows if card and row.card == card), None)
        if row is None:
            if card is None and not self._may_exist(shortage.backend, index):
                return  # the error was passed on from elsewhere, as by a Dask worker
            row = Row(card, index, shortage.backend)
            row.is_unentered = True
            rows.append(row)
        row.is_out_of_memory = True

    def _may_exist(self, backend: str, index: int) -> bool:
        """For a device that is matched to none of the driver's cards."""
        if backend != "cuda":
            return may_have_other_gpu()
        devices, cards = self._meter.cuda.devices(), self._meter.nvml.cards()
        if devices is not None:
            return index < len(devices)
        return has_nvidia_driver() and not cards

    def _last_reading(self, card: Card | None) -> CardReading | None:
        return self._cards[card.uuid].last if card and card.uuid in self._cards else None

    def _others(self, row: Row) -> list[HolderJson] | None:
        from .nvidia.holders import holders

        reading = self._last_reading(row.card)
        return holders(
            reading.processes if reading else None,
            has_context=bool(row.allocators) or row.card in self._meter.cards_with_context(),
            has_been_listed=self._meter.has_been_listed,
        )

    def _figures(self, row: Row, *, is_final: bool) -> GpuJson:
        card = row.card
        track = self._cards.get(card.uuid) if card else None
        reading = track.last if track else None
        figures: GpuJson = {
            "index": row.index,
            "uuid": card.uuid if card else row.identity.uuid,
            "name": card.name if card else row.identity.name,
            "capacity": (reading.total if reading else None) or row.identity.capacity,
            "card_used": reading.used if reading else None,
            "utilization": self._meter.nvml.utilization(card) if card and is_final else None,
            "allocator": self._allocator_figures(row),
            "driver": self._driver_figures(row, track),
        }
        if row.is_out_of_memory:
            figures["out_of_memory"] = True
            if (others := self._others(row)) is not None:
                figures["holders"] = others
        return figures

    def _allocator_figures(self, row: Row) -> AllocatorJson | None:
        tracks = list(row.allocators.values())
        if not tracks:
            return None
        allocated = _sum([track.allocated for track in tracks])
        moved = [t for t in tracks if not t.allocated.start == t.allocated.end == t.allocated.peak]
        exact = len(moved) <= 1 and all(track.is_exact for track in tracks)
        # No reset before the cell helps against one inside it.
        resettable = len(moved) <= 1 and all(
            track.is_exact or (allocator.can_reset_peak and track.trusts_peak_counter)
            for allocator, track in row.allocators.items()
        )
        reserved = _sum([track.reserved for track in tracks])
        why = None if exact else next((a.why_inexact for a in row.allocators), None)
        if None in (allocated.start, allocated.end):
            why = next((self._failures[a] for a in row.allocators if a in self._failures), None)
        figures: AllocatorJson = {
            **allocated.figures(exact=exact, why=why),
            "framework": " + ".join(allocator.framework for allocator in row.allocators),
            "resettable": resettable and not exact,
            "reserved": reserved.end,
            "reserved_start": reserved.start,
            "reserved_peak": reserved.peak,
        }
        if self.has_lines and allocated.start is not None:
            rises = [track.course.rise for track in tracks]
            figures["rise"] = max(*rises, (allocated.peak or 0) - allocated.start)
        return figures

    def _driver_figures(self, row: Row, card: CardTrack | None) -> DriverJson:
        tracks = list(row.allocators.values())
        if card and row.is_unentered and self._others(row) is not None:
            return {**Series(0).figures(exact=False), "scope": "process"}
        if card and card.is_attributed:
            # An allocator that gave nothing back can only have grown, up to the last reading.
            only_grew = bool(tracks) and all(track.kept_its_cache for track in tracks)
            exact = only_grew and not card.has_children and card.ours.peak == card.ours.end
            # With unified memory, the card's own figures are missing.
            why = card.last.reason
            if card.ours.start is None:
                exact, why = False, card.failure or reason("no-process-figures")
            if tracks and card.ours.start is not None:
                card.ours.reach(_least_at_peak(card.ours, _sum([t.reserved for t in tracks])))
            return {**card.ours.figures(exact=exact, why=why), "scope": "process"}
        why = card.why_unattributed if card else self._why_no_card(row)
        # What is allocated is a lower bound too, for a framework that reports no reserve.
        held = [t.allocated if t.reserved.end is None else t.reserved for t in tracks]
        if held and _sum(held).end is not None:
            figures = _sum(held).figures(exact=False, why=why)
            figures["peak"] = max(
                figures["peak"] or 0, _sum([t.allocated for t in tracks]).peak or 0
            )
            return {**figures, "scope": "reserved"}
        if card and card.whole.end is not None:
            return {**card.whole.figures(exact=False, why=why), "scope": "card"}
        unknown = card.ours if card and card.is_listed else Series(None)
        why = (card.failure if card else None) or why
        return {**unknown.figures(exact=False, why=why), "scope": "process"}

    def _why_no_card(self, row: Row) -> Reason:
        if row.backend in OTHER_MAKES:
            return reason(OTHER_MAKES[row.backend])
        nvml = self._meter.nvml
        return nvml.failure or nvml.unopened or reason("unmatched-card")
