"""Writes down what a running cell would say if the server were killed along with its kernel."""

from __future__ import annotations

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ...probe.record.protocol import Json
from ...probe.record.types import DeathJson
from ...probe.system.slate import LINES
from ..runs.watched_run import WatchedRun
from ..sampling.kernel_reader import Sample
from ..slate_file import SlateFile
from ..validation import read_last_words, read_lines_slot
from .notebook_files import notebook_files
from .words_files import WordsFile, remove_old_words, take_words

WITH_SERVER: DeathJson = {
    "signal": None,
    "exit_code": None,
    "out_of_memory": False,
    "with_server": True,
}
# A run is looked at once in each of its seconds but the first, and whenever it takes this part of
# the room that was left, since then it may not have a second more.
URGENT_PART = 0.125
LEAST_URGENT_SHARE = 0.01
# Words that have not changed are written again for their clock.
REFRESH_SECONDS = 30.0


class Draft:
    """What has been written of one run."""

    def __init__(self, run: WatchedRun, share: float) -> None:
        self.looked_at = self.written_at = run.began
        self.fullest = share
        self.gist: object = None
        self.file: WordsFile | None = None
        self.notebook_path: str | None = None
        self.writing: asyncio.Future[None] | None = None


class LastWords:
    """One for the server. The disk may be slow, so a thread of its own uses it, in order."""

    def __init__(self, server: Any) -> None:
        self._server = server
        # Not the runtime folder, which containers often keep where it ends with them.
        self._folder = Path(server.data_dir, "cellmeter")
        self._disk = ThreadPoolExecutor(1, "cellmeter-last-words")
        self._drafts: dict[WatchedRun, Draft] = {}
        self._disk.submit(remove_old_words, self._folder)

    def note(self, run: WatchedRun, sample: Sample, slate: SlateFile) -> None:
        share = sample.pressure.share if sample.pressure else 0.0
        draft = self._drafts.get(run) or self._drafts.setdefault(run, Draft(run, share))
        is_urgent = share - draft.fullest >= max((1 - share) * URGENT_PART, LEAST_URGENT_SHARE)
        is_due = is_urgent or int(sample.at - run.began) > int(draft.looked_at - run.began)
        if not is_due or (draft.writing and not draft.writing.done()):
            return
        message = run.message()
        record = message["record"]
        gist = (round(share, 2), record.get("place"), record.get("guard"))
        draft.looked_at = sample.at
        draft.fullest = max(draft.fullest, share)
        if gist != draft.gist or sample.at >= draft.written_at + REFRESH_SECONDS:
            draft.gist, draft.written_at = gist, sample.at
            words = {**message, "connection_file": slate.connection_file}
            draft.writing = asyncio.ensure_future(self._write(run, draft, words))

    async def _write(self, run: WatchedRun, draft: Draft, message: Json) -> None:
        notebook = (await notebook_files(self._server)).get(run.notebook or "")
        if run not in self._drafts:
            return
        if notebook and notebook.path != draft.notebook_path:  # also after a rename
            if draft.file:
                self._disk.submit(draft.file.remove)
            draft.file, draft.notebook_path = WordsFile(self._folder, notebook.path), notebook.path
        if draft.file:
            await asyncio.wrap_future(self._disk.submit(draft.file.write, message))

    def withdraw(self, run: WatchedRun) -> None:
        draft = self._drafts.pop(run, None)
        if draft and draft.file:
            self._disk.submit(draft.file.remove)

    def withdraw_all(self) -> None:
        """As the server exits, when its threads have ended."""
        for draft in self._drafts.values():
            if draft.file:
                draft.file.remove()

    async def take(self, notebook_path: str) -> list[Json]:
        """The runs of that notebook which died with their server, oldest first."""
        return await asyncio.wrap_future(self._disk.submit(self._read, notebook_path))

    def _read(self, notebook_path: str) -> list[Json]:
        messages = []
        for words in take_words(self._folder, notebook_path):
            try:
                message, connection_file = read_last_words(words)
            except ValueError:
                continue
            record, slate = message["record"], SlateFile(connection_file)
            record.update(status="died", death=WITH_SERVER)
            # Where the slate has lasted too, it has the very last line.
            place = read_lines_slot(slate.read(LINES)).get(record["run"])
            if place:
                record["place"] = place
            messages.append(message)
        return sorted(messages, key=lambda message: message["record"]["started"])
