"""The part of cellmeter that runs inside the kernel. Not a public API.

It runs under a private name, as `bootstrap.py` loads it, so it imports itself only relatively,
needs only the standard library, and runs on Python 3.9.
"""
