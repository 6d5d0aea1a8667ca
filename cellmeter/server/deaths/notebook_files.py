"""A notebook is known by its session, whose id ends with the server. Its file's path lasts."""

from __future__ import annotations

import os
from typing import Any, NamedTuple


class NotebookFile(NamedTuple):
    kernel_id: str | None
    # As the user sees it, from the server's root.
    name: str
    # The same for servers with different roots.
    path: str


def lasting_path(server: Any, name: str) -> str:
    return os.path.normpath(os.path.join(str(server.root_dir), name.lstrip("/")))


async def notebook_files(server: Any) -> dict[str, NotebookFile]:
    """By the id of their session. Never raises."""
    try:
        return {
            session["id"]: NotebookFile(
                (session["kernel"] or {}).get("id"),
                session["path"],
                lasting_path(server, session["path"]),
            )
            for session in await server.session_manager.list_sessions()
        }
    except Exception as error:
        server.log.debug("cellmeter cannot list the sessions: %r", error)
        return {}
