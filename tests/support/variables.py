"""Reads the probe's list of variables."""

from . import MB, TIMEOUT


def lift_deadline(client, module):
    """So that a busy machine changes no result. The bound on the steps stays."""
    found = f"__import__('support.inside').inside.probe_module({module!r})"
    client.evaluate(f"setattr({found}, 'SECONDS', {TIMEOUT})")


def survey(client):
    lift_deadline(client, "memory.variables")
    reply = client.call("variables")
    assert "error" not in reply, reply["error"]
    return reply


def listed(client, code):
    """Runs the code, and returns each entry under its first name."""
    client.run(f"{code}\npass")
    return {entry["names"][0]: entry for entry in survey(client)["variables"]}


def megabytes(entries):
    """Of those that hold any."""
    sizes = {name: round(entry["size"] / MB) for name, entry in entries.items()}
    return {name: size for name, size in sizes.items() if size}


def noted(client, code):
    """Runs the code, and returns the holdings of its record."""
    lift_deadline(client, "memory.holdings")
    return client.run(f"{code}\n_gone = 0; del _gone").record["holdings"]


def shares(holdings):
    """Megabytes by their holders. A question mark stands for unsure."""
    assert holdings["complete"]
    return {
        " ".join(
            sorted(share["names"]) + ["Out"] * ("outputs" in share) + ["?"] * ("unsure" in share)
        ): round(share["size"] / MB)
        for share in holdings["shares"]
    }
