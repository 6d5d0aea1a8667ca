"""What the probe, the watcher and the front ends must agree on."""

from __future__ import annotations

import zlib

COMM_ID = "cellmeter"
RECORD_VERSION = 1


def source_hash(source: str) -> str:
    """Front ends differ in line ends and outer white space, so neither counts."""
    text = source.replace("\r\n", "\n").strip(" \t\r\n")
    return f"{zlib.crc32(text.encode('utf-8', 'replace')):08x}"
