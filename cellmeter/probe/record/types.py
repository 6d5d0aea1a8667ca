"""The record's types, which types.pyi spells out for the checker. A kernel needs only dicts."""


def __getattr__(name: str) -> type:
    if not name.endswith("Json"):
        raise AttributeError(name)
    return dict
