"""`cellmeter.pick_gpu()`."""

from __future__ import annotations

import math
import numbers
import sys
import time
from typing import NamedTuple

from ..probe.gpu.listing import CardState
from ..probe.gpu.locks.files import directory, has_flock
from ..probe.gpu.nvidia.cuda_start import may_have_started
from ..probe.record.text import write
from ..probe.record.units import megabytes, parse_size
from .candidates import given_cards, obstacle, room
from .device_setting import device_setting
from .gpu_state import GpuState, gpu_state
from .lease import Lease
from .narrowing import narrow, widen

POLL_SECONDS = 0.25


class Wish(NamedTuple):
    min_free: int
    cards: int
    lock: bool

    def __str__(self) -> str:
        cards = "a GPU" if self.cards == 1 else f"{self.cards} GPUs"
        return f"{cards} with {megabytes(self.min_free)} MB free" if self.min_free else cards


def pick_gpu(
    min_free: float | str | None = None,
    count: int = 1,
    lock: bool = True,
    timeout: float | None = None,
) -> Lease:
    """Lease the `count` unlocked cards with the most free memory, waiting while there are too few.

    `min_free` is bytes or text such as "8GB", for each card. After `timeout` seconds this raises
    TimeoutError, and at once RuntimeError if waiting cannot help. A kernel has one lease: another
    call returns it, changed if it does not meet the new arguments.
    """
    wish = _checked_wish(min_free, count, lock)
    deadline = time.monotonic() + _checked_timeout(timeout)
    state = gpu_state()
    announced = None
    while True:
        with state.mutex:
            can_narrow = not may_have_started()
            cards = _possible_cards(state, wish, can_narrow)
            if lease := _try_to_lease(state, wish, cards, can_narrow):
                return lease
            left = deadline - time.monotonic()
            if left <= 0:
                raise TimeoutError(f"Gave up waiting for {wish} after {timeout} s.{_report(cards)}")
            if state.lease:  # two kernels that each kept a card and wanted two would wait for ever
                state.lease.release()
                write("Released this kernel's lease, which does not meet the new request.")
                continue
        holders = [card.holder for card in cards]
        if holders != announced:
            announced = holders
            write(f"Waiting for {wish}. Interrupt to stop.{_report(cards)}")
            sys.stdout.flush()
        time.sleep(min(POLL_SECONDS, left))


def _checked_wish(min_free: object, count: object, lock: object) -> Wish:
    size = 0 if min_free is None else parse_size(min_free, "min_free")
    if isinstance(count, bool) or not isinstance(count, numbers.Integral) or int(count) < 1:
        raise ValueError(f"count must be a whole number of 1 or more, not {count!r}.")
    if lock not in (True, False):
        raise ValueError(f"lock must be True or False, not {lock!r}.")
    if device_setting() == "cpu":
        raise RuntimeError("There is no GPU to pick. CELLMETER_DEVICE=cpu turns them off.")
    return Wish(size, int(count), bool(lock))


def _checked_timeout(timeout: object) -> float:
    if timeout is None:
        return math.inf
    if (
        isinstance(timeout, bool)
        or not isinstance(timeout, numbers.Real)
        or not float(timeout) >= 0
    ):
        raise ValueError(f"timeout must be None, or 0 or more seconds, not {timeout!r}.")
    return float(timeout)


def _possible_cards(state: GpuState, wish: Wish, can_narrow: bool) -> list[CardState]:
    """Those that could ever meet the wish. Raises if they are too few."""
    cards = given_cards(state, can_narrow=can_narrow)
    obstacles = {card.uuid: obstacle(card, wish.min_free, wish.cards) for card in cards}
    possible = [card for card in cards if obstacles[card.uuid] is None]
    if len(possible) >= wish.cards:
        return possible
    lines = [f"This kernel can never get {wish}. It can use {len(cards)}:"]
    lines += [f"  {_label(card)}: {obstacles[card.uuid] or 'It would do.'}" for card in cards]
    if state.narrowed and not can_narrow:
        lines.append("CUDA started with only the leased cards. Restart the kernel to reach others.")
    raise RuntimeError("\n".join(lines))


def _try_to_lease(
    state: GpuState, wish: Wish, cards: list[CardState], can_narrow: bool
) -> Lease | None:
    earlier = state.lease
    ranked = _ranked(cards, wish, earlier)
    if len(ranked) < wish.cards:
        return None
    has_narrowed = False
    try:
        uuids = _lock(state, ranked, wish.cards) if wish.lock else ranked[: wish.cards]
        if not uuids:
            return None
        if can_narrow:
            has_narrowed = True
            narrow(state, uuids)
            indices = {uuid: index for index, uuid in enumerate(uuids)}
        else:
            known = {card.uuid: card.number for card in cards if card.number is not None}
            indices = {uuid: known[uuid] for uuid in uuids}
        lease = earlier or Lease()
        lease._times_picked += 1
        unlocked = [u for u in lease.uuids if lease._is_locked and not (wish.lock and u in uuids)]
        lease._cards, lease._min_free, lease._is_locked = indices, wish.min_free, wish.lock
        state.lease = lease
        state.locks.keep_only(uuids if wish.lock else [])
        if unlocked:
            write(f"This kernel's one lease has changed, which unlocked {', '.join(unlocked)}.")
        return lease
    except BaseException:  # an interruption, above all
        state.lease = earlier
        state.locks.keep_only(earlier.uuids if earlier and earlier._is_locked else [])
        if earlier and has_narrowed:
            narrow(state, earlier.uuids)
        elif has_narrowed:
            widen(state)
        raise


def _ranked(cards: list[CardState], wish: Wish, lease: Lease | None) -> list[str]:
    """The cards that fit now: the lease's own, where its tensors are, and then the roomiest."""
    leased = lease.uuids if lease else []
    # What a lease was granted stands, whoever has filled the card since.
    granted = leased if lease and wish.min_free <= lease._min_free else []
    fitting = {
        card.uuid: (-(room(card) or 0), card.utilization or 0)
        for card in cards
        if (card.uuid in granted or (room(card) or 0) >= wish.min_free)
        # When locking, only the attempt can tell whether a card is taken.
        and (wish.lock or card.uuid in leased or not card.holder or card.holder.problem)
    }
    others = sorted((uuid for uuid in fitting if uuid not in leased), key=fitting.__getitem__)
    return [uuid for uuid in leased if uuid in fitting] + others


def _lock(state: GpuState, uuids: list[str], count: int) -> list[str]:
    if not has_flock():
        raise RuntimeError("GPU locks need flock, which this system lacks. Pass lock=False.")
    try:
        return state.locks.take(uuids, count)
    except OSError as error:
        raise RuntimeError(
            f"No GPU can be locked in {directory()}: {error}. Mend that, or set CELLMETER_LOCK_DIR "
            "to a local directory that everyone who shares the cards can write to."
        ) from error


def _label(card: CardState) -> str:
    return f"{card.name} ({card.uuid[:12]})"


def _report(cards: list[CardState]) -> str:
    return "".join(
        f"\n  {_label(card)}: {megabytes(card.free)} MB free, "
        + (f"locked by {card.holder.describe()}" if card.holder else "not locked")
        for card in cards
    )
