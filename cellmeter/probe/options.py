"""Which options apply to a run: code's, then its client's, then the defaults."""

from __future__ import annotations

from typing import Any, NamedTuple

MAX_SEED = 2**32 - 1
MAX_CLIENTS = 256

# Some or all options, by the names that users type.
OptionValues = dict[str, Any]

DEFAULTS: OptionValues = {
    "enabled": True,
    "layout": "full",
    "seed": None,
    "seedMode": "same",
    "measureLines": True,
    "listVariables": True,
    "collectGarbage": False,
    "exactGpuPeaks": False,
    "synchronizeGpu": False,
    "deterministic": False,
    "resetHighWaterMark": True,
    "daskWorkers": True,
    "saveToNotebook": False,
    "text": "auto",
    "guardPercent": 0,
    "guardMegabytes": 0,
    "guardAllocations": False,
    # Only a cell logger sets this one.
    "deterministicCudnn": False,
}
PUBLIC = [name for name in DEFAULTS if name != "deterministicCudnn"]
CHOICES = {
    "layout": ("full", "compact"),
    "seedMode": ("same", "perCell"),
    "text": ("on", "off", "auto"),
}
# The options of the watcher's guard, with the most that each takes.
GUARDS = {"guardPercent": 100, "guardMegabytes": 2**32}


class OptionError(ValueError):
    """An option that does not exist, or a value that it does not take."""


def problem(name: str, value: Any) -> str | None:
    """Say what is wrong with an option's value, if anything."""
    if name not in DEFAULTS:
        return f"There is no option {name!r}."
    if name == "seed":
        valid = value is None or (type(value) is int and 0 <= value <= MAX_SEED)
        expected = f"a whole number from 0 to {MAX_SEED}, or off"
    elif name in GUARDS:
        valid = type(value) in (int, float) and 0 <= value <= GUARDS[name]
        expected = f"a number from 0 to {GUARDS[name]}, or off"
    elif name in CHOICES:
        valid = value in CHOICES[name]
        expected = " or ".join(CHOICES[name])
    else:
        valid = isinstance(value, bool)
        expected = "on or off"
    return None if valid else f"{name} must be {expected}, not {value!r}."


def usable(options: OptionValues) -> OptionValues:
    """Without the options and values that are unknown here, since their sender may be newer."""
    return {name: value for name, value in options.items() if not problem(name, value)}


class Client(NamedTuple):
    """A front end that draws strips."""

    notebook: str | None
    options: OptionValues


class Logger(NamedTuple):
    """A running cell logger's options, and those that the magic has set since."""

    options: OptionValues
    overridden: set[str]


def _check(options: OptionValues) -> None:
    for name, value in options.items():
        message = problem(name, value)
        if message:
            raise OptionError(message)


class Options:
    def __init__(self) -> None:
        # The running cell loggers' options, oldest first. Only the newest one's apply.
        self._loggers: dict[str, Logger] = {}
        self._clients: dict[str | None, Client] = {}
        self._code: OptionValues = {}
        self._loaded = False

    def configure(self, client: str, notebook: str | None, options: OptionValues) -> None:
        known = usable(options)
        self.leave(client)
        self._clients[client] = Client(notebook, known)
        if len(self._clients) > MAX_CLIENTS:
            del self._clients[next(iter(self._clients))]

    def leave(self, client: str) -> None:
        self._clients.pop(client, None)

    def set(self, options: OptionValues) -> None:
        _check(options)
        self._code.update(options)
        for logger in list(self._loggers.values()):
            logger.overridden.update(options)

    def add_logger(self, name: str, options: OptionValues) -> None:
        _check(options)
        self._loggers[name] = Logger(dict(options), set())

    def remove_logger(self, name: str) -> None:
        self._loggers.pop(name, None)

    @property
    def has_logger(self) -> bool:
        return bool(self._loggers)

    def reset(self) -> None:
        self._code.clear()
        for logger in list(self._loggers.values()):
            logger.overridden.clear()

    def load(self) -> None:
        self._loaded = True

    def unload(self) -> None:
        """Stop printing, but keep the seed and the like: `%reload_ext` unloads too."""
        self._loaded = False
        self._code.pop("enabled", None)
        self._code.pop("text", None)

    @property
    def from_code(self) -> OptionValues:
        return self._from_code(None)

    def _from_code(self, without: str | None) -> OptionValues:
        loggers = [logger for name, logger in list(self._loggers.items()) if name != without]
        if not loggers:
            return dict(self._code)
        options, overridden = loggers[-1]
        later = {name: value for name, value in self._code.items() if name in overridden}
        return {**self._code, **options, **later}

    @property
    def wanted(self) -> bool:
        """Whether anyone wants runs measured."""
        code = self.from_code
        if "enabled" in code:
            return bool(code["enabled"])
        if self._loaded or code.get("text") == "on":
            return True
        # A copy, since a subshell may configure meanwhile.
        return any(c.options.get("enabled", True) for c in self._clients.copy().values())

    def resolve(self, client: str | None, without_logger: str | None = None) -> OptionValues:
        return {**DEFAULTS, **self._of_client(client), **self._from_code(without_logger)}

    def explain(self, client: str | None) -> dict[str, dict[str, Any]]:
        """Each option's value, with the level that decided it."""
        levels = {
            "default": DEFAULTS,
            "front end": self._of_client(client),
            "code": self.from_code,
        }
        return {
            name: {"value": value, "level": level}
            for level, options in levels.items()
            for name, value in options.items()
            if name in PUBLIC
        }

    def notebook_of(self, client: str | None) -> str | None:
        return self._clients[client].notebook if client in self._clients else None

    def draws_strips(self, client: str | None) -> bool:
        return client in self._clients

    def prints(self, client: str | None, options: OptionValues) -> bool:
        """Whether this client's runs, with its options, are shown as text instead of as a strip."""
        if not options["enabled"] or options["text"] != "auto":
            return bool(options["enabled"] and options["text"] == "on")
        asked_by_code = self._loaded or "enabled" in self.from_code
        return asked_by_code and not self.draws_strips(client)

    def _of_client(self, client: str | None) -> OptionValues:
        return self._clients[client].options if client in self._clients else {}
