"""`cellmeter.experiment()`."""

from __future__ import annotations

from types import TracebackType

from .._probe_client import running_shell
from ..probe.record.text import write
from ..probe.tracebacks import kept_traceback
from .scope import UNREACHABLE, Outcome, Owner, Scope, report


class Experiment(Owner):
    """Starts when it is made. `finish()`, or the end of its `with` block, cleans up."""

    def __init__(self) -> None:
        shell = running_shell()
        self._earlier_outputs = (
            [*range(shell.displayhook.prompt_count), *shell.history_manager.output_hist]
            if shell
            else []
        )
        self._earlier_traceback = id(kept_traceback(shell))
        self._scope = Scope()
        self._outcome: Outcome | None = None

    def keep(self, *names: str) -> None:
        """Spare these variables, which need not exist yet."""
        self._scope.keep(names)

    def finish(self) -> Outcome:
        """Delete the names first defined since the start, reclaim, and print the balance.

        A second call only returns the same outcome.
        """
        return self._finish(None)

    def _finish(self, error: BaseException | None) -> Outcome:
        if self._outcome is None:
            steps = [*UNREACHABLE, "outputs"]
            if id(kept_traceback(running_shell())) != self._earlier_traceback:
                steps.append("traceback")
            self._outcome = outcome = self._scope.close(
                error=error, steps=steps, spare_outputs=self._earlier_outputs
            )
            write(report(outcome, self._scope.gpu_parts, with_gpu=outcome.gpu is not None))
        return self._outcome

    def __enter__(self) -> Experiment:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._finish(error)

    def __repr__(self) -> str:
        return f"<Experiment {'running' if self._outcome is None else 'finished'}>"


def experiment() -> Experiment:
    """Start an experiment, whose new variables are deleted and reclaimed when it finishes."""
    return Experiment()
