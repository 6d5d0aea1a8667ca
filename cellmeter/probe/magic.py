"""The `%cellmeter` magic."""

from __future__ import annotations

import re
import sys
from typing import Any, Callable

from IPython.core.error import UsageError

from .options import CHOICES, DEFAULTS, GUARDS, MAX_SEED, PUBLIC, OptionValues
from .record.figures import gpu_figures, gpu_label
from .record.protocol import Json
from .record.reasons import sentence
from .record.text import ULIMITS, reasons_of, reclaim_report, write
from .record.units import MB, UNIT, bytes_in, megabytes
from .system.limit import tightest_ulimit

Call = Callable[[Json], Json]

SWITCHES = [name for name in PUBLIC if type(DEFAULTS[name]) is bool and name != "enabled"]
SHORTHANDS: dict[str, OptionValues] = {
    "on": {"enabled": True},
    "off": {"enabled": False},
    "full": {"layout": "full"},
    "compact": {"layout": "compact"},
}
# A number and its unit are one word, even with a space between them.
WORD = re.compile(rf"[0-9.,]+\s+(?:{UNIT}|%)(?!\S)|\S+", re.IGNORECASE)
BOOLEANS = {"on": True, "true": True, "off": False, "false": False}
LIMIT_SOURCES = {"cgroup": "cgroup", "hub": "MEM_LIMIT", "machine": "the machine's memory"}

USAGE = f"""\
%cellmeter on | off               measure cells, or stop
%cellmeter full | compact         choose the layout
%cellmeter seed N | off           reseed before each cell; N is 0 to {MAX_SEED}
%cellmeter seedMode same | perCell
%cellmeter text on | off | auto   print the figures; auto prints where there is no strip
%cellmeter guardPercent N | off   interrupt a cell that grows past this share of the limit
%cellmeter guardMegabytes N | off or past this size; N may also be 8GB or the like
%cellmeter guardAllocations on    on Linux, raise an error for an allocation that cannot fit
%cellmeter OPTION on | off        {", ".join(SWITCHES)}
%cellmeter variables              show what holds memory, and the largest variables
%cellmeter reclaim                free the last traceback, the Out cache, garbage and caches
%cellmeter status                 show the options, who set them, and what can be measured
%cellmeter reset                  forget the options that code has set"""


def run(call: Call, line: str) -> None:
    words = WORD.findall(line.partition("#")[0].replace("=", " ")) or ["status"]
    if words == ["help"]:
        write(USAGE)
    elif words == ["status"]:
        write(_status(_ask(call, op="status")))
    elif words == ["variables"]:
        from .record.account import account_report

        write(account_report(_ask(call, op="variables")))
    elif words == ["reclaim"]:
        write(reclaim_report(_ask(call, op="reclaim")["steps"]))
    elif words == ["reset"]:
        _ask(call, op="reset")
    else:
        options = _parse_options(words)
        _ask(call, op="set", options=options)
        if any(map(options.get, GUARDS)) and not _ask(call, op="status")["strips"]:
            write("The guard works only under a Jupyter server that has cellmeter installed.")
        if options.get("guardAllocations") and sys.platform != "linux":
            write("guardAllocations does nothing here: it works only on Linux.")


def _ask(call: Call, **request: Any) -> Json:
    reply = call(request)
    if "error" in reply:
        raise UsageError(reply["error"])
    return reply


def _spelling(word: str) -> str:
    """Takes `seed_mode` and `seed-mode` for `seedMode`."""
    return re.sub("[-_]", "", word).lower()


def _parse_options(words: list[str]) -> OptionValues:
    names = {_spelling(name): name for name in PUBLIC}
    options: OptionValues = {}
    remaining = iter(words)
    for word in remaining:
        if word.lower() in SHORTHANDS:
            options.update(SHORTHANDS[word.lower()])
            continue
        name = names.get(_spelling(word))
        if name is None:
            raise UsageError(f"%cellmeter does not know {word!r}. It takes:\n{USAGE}")
        value = next(remaining, None)
        if value is None:
            raise UsageError(f"{name} needs a value. %cellmeter takes:\n{USAGE}")
        options[name] = _parse_value(name, value)
    return options


def _parse_value(name: str, word: str) -> Any:
    """What cannot be parsed stays text, for the probe to refuse by name."""
    if name == "seed":
        if word.lower() in ("off", "none", "null"):
            return None
        return int(word) if re.fullmatch("-?[0-9]{1,30}", word) else word
    if name in GUARDS:
        return _parse_guard(name, word)
    if name in CHOICES:
        return {_spelling(choice): choice for choice in CHOICES[name]}.get(_spelling(word), word)
    return BOOLEANS.get(word.lower(), word)


def _parse_guard(name: str, word: str) -> Any:
    if name == "guardPercent":
        match = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]+)?)\s*%?", word)
        number = float(match[1]) if match else None
    else:
        size = bytes_in(word, plain_unit=MB)
        number = None if size is None else size / MB
    if number is None:
        return 0 if word.lower() == "off" else word
    return int(number) if number.is_integer() else number


def _status(status: Json) -> str:
    if not status["measuring"]:
        state = "off"
    elif status["prints"]:
        state = "on, and prints its figures"
    else:
        state = "on, with strips" if status["strips"] else "on, and prints nothing"
    lines = [f"cellmeter is {state}.", ""]
    for name, option in status["options"].items():
        value = option["value"]
        shown = "on" if value is True else "off" if value is False or value is None else value
        lines.append(f"{name:<20}{shown:<12}{option['level']}")
    if status["seeded"]:
        lines += ["", f"The seed has reached: {', '.join(status['seeded'])}."]
    elif status["measuring"] and status["options"]["seed"]["value"] is not None:
        lines += ["", "The seed applies from the next cell."]
    now = status["now"]
    cpu = now["cpu"]
    source = LIMIT_SOURCES.get(cpu["limit_source"], "no known limit")
    lines += ["", f"CPU: {megabytes(cpu['end'])} of {megabytes(cpu['limit'])} MB ({source})"]
    if ulimit := tightest_ulimit():
        lines.append(
            f"{ULIMITS[ulimit.source]} lets each process reserve {megabytes(ulimit.size)} MB"
        )
    for gpu in now["gpus"]:
        figures = gpu_figures(gpu)
        used = megabytes(figures.total, bound=figures.total_is_bound)
        label = gpu_label(gpu, len(now["gpus"]))
        lines.append(f"{label}: {used} of {megabytes(gpu['capacity'])} MB ({gpu['name'] or 'GPU'})")
    if not now["gpus"]:
        lines.append("GPU: none in use")
    return "\n".join(lines + [sentence(why) for why in reasons_of(now)])
