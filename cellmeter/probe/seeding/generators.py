"""The libraries' global generators: how to seed each, and to tell whether that seed still holds."""

from __future__ import annotations

import functools
import os
import random
import sys
from typing import Any, Callable

from .twister import Key, comes_from


class Generator:
    """Each method takes the module by which the generator is listed in `GENERATORS`."""

    def __init__(self, library: str) -> None:
        self.library = library

    def seed(self, module: Any, seed: int) -> None:
        raise NotImplementedError

    def is_ours(self, module: Any) -> bool:
        """False if the user's code has seeded it since."""
        raise NotImplementedError

    def refresh(self, module: Any) -> None:
        self.seed(module, int.from_bytes(os.urandom(4), "big"))

    def end_run(self) -> None:
        """Takes back what only a running cell needs."""

    def let_go(self) -> None:
        """Takes back what `is_ours` needs."""


class Twister(Generator):
    """A Mersenne Twister whose state can be read."""

    def __init__(
        self, library: str, seed: Callable[[Any, int], object], key: Callable[[Any], Key]
    ) -> None:
        super().__init__(library)
        self._seed, self._key = seed, key

    def seed(self, module: Any, seed: int) -> None:
        self._seed(module, seed)
        self._start = self._key(module)

    def is_ours(self, module: Any) -> bool:
        return comes_from(self._key(module), self._start)


def _python_key(generator: Any) -> Key:
    key: Key = generator.getstate()[1][:-1]
    return key


def _numpy_key(generator: Any) -> Key:
    """Empty if the user has put another kind of generator in its place."""
    key: Key = generator.get_state(legacy=False)["state"].get("key", ())
    return key


def _seed_dask(array: Any, seed: int) -> None:
    if array.random.array_creation_dispatch.backend == "numpy":  # CuPy's would start CUDA
        array.random.seed(seed)


def _dask_key(array: Any) -> Key:
    state = array.random._cached_states.get("numpy")
    return _numpy_key(state._numpy_state) if state else ()


def _drop_keras_generator(state: Any, _: int) -> None:
    """Keras makes the next one when it is needed, with a seed from Python's `random`."""
    state.set_global_attribute("global_seed_generator", None)


class Numba(Generator):
    """Compiled code has generators of its own for `random` and `np.random`, on each thread."""

    def _states(self, numba: Any) -> list[int]:
        return [numba._helperlib.rnd_get_py_state_ptr(), numba._helperlib.rnd_get_np_state_ptr()]

    def _ours(self, numba: Any) -> list[int]:
        read = numba._helperlib.rnd_get_state
        return [state for state in self._states(numba) if comes_from(read(state)[1], self._start)]

    def seed(self, module: Any, seed: int) -> None:
        for state in self._states(module):
            module._helperlib.rnd_seed(state, seed)
            self._start: Key = module._helperlib.rnd_get_state(state)[1]

    def is_ours(self, module: Any) -> bool:
        return bool(self._ours(module))

    def refresh(self, module: Any) -> None:
        for state in self._ours(module):
            module._helperlib.rnd_seed(state, os.urandom(16))


class Torch(Generator):
    def seed(self, module: Any, seed: int) -> None:
        module.manual_seed(seed)  # CUDA too, without starting it
        self._seed = seed

    def is_ours(self, module: Any) -> bool:
        return bool(module.initial_seed() == self._seed)

    def refresh(self, module: Any) -> None:
        cards = module.cuda.default_generators  # none until CUDA starts
        users = [(card, card.get_state()) for card in cards if card.initial_seed() != self._seed]
        super().refresh(module)
        for card, state in users:
            card.set_state(state)


class TensorFlow(Generator):
    def seed(self, module: Any, seed: int) -> None:
        module.compat.v2.random.set_seed(seed)  # starts no runtime
        self._seeds = module.compat.v1.get_seed(1)

    def is_ours(self, module: Any) -> bool:
        return bool(module.compat.v1.get_seed(1) == self._seeds)

    def refresh(self, module: Any) -> None:
        module.compat.v2.random.set_seed(None)


class Opaque(Generator):
    """Its state cannot be read, so while our seed holds, its seeding function notes each call."""

    def __init__(self, library: str, name: str, owner: Callable[[Any], Any]) -> None:
        super().__init__(library)
        self._name, self._find_owner = name, owner
        self._calls: set[bool] = set()
        self._watched: tuple[Any, Any, Any] | None = None

    def seed(self, module: Any, seed: int) -> None:
        self.let_go()
        owner, calls = self._find_owner(module), self._calls
        function = getattr(owner, self._name)
        self._set(function, seed)

        @functools.wraps(function)
        def noting(*args: Any, **kwargs: Any) -> Any:
            calls.add(True)
            return function(*args, **kwargs)

        calls.clear()
        self._watched = (owner, function, noting)
        setattr(owner, self._name, noting)

    def _set(self, function: Any, seed: int) -> None:
        function(seed)

    def is_ours(self, module: Any) -> bool:
        return not self._calls

    def let_go(self) -> None:
        if self._watched:
            (owner, function, noting), self._watched = self._watched, None
            if getattr(owner, self._name, None) is noting:
                setattr(owner, self._name, function)


def _polars_core(polars: Any) -> Any:
    """The compiled module, which `set_random_seed` calls however it was imported."""
    return sys.modules[polars.set_random_seed.__module__].plr


class OpenCv(Opaque):
    def _set(self, function: Any, seed: int) -> None:
        function(seed - 2**32 if seed >= 2**31 else seed)  # it takes a C int


class Cupy(Opaque):
    """`cupy.random.seed` would make a generator, and with it a context, and on one device only.

    So this seeds the generators that exist, and CUPY_SEED those that are made during the run.
    """

    VARIABLE = "CUPY_SEED"
    _ours: str | None = None

    def _set(self, function: Any, seed: int) -> None:
        self.end_run()
        self._users = os.getenv(self.VARIABLE)
        self._ours = os.environ[self.VARIABLE] = str(seed)
        self._seed_existing(seed)

    def _seed_existing(self, seed: int | None) -> None:
        for generator in list(sys.modules["cupy.random._generator"]._random_states.values()):
            generator.seed(seed)

    def refresh(self, module: Any) -> None:
        self._seed_existing(None)

    def end_run(self) -> None:
        if self._ours is not None and os.getenv(self.VARIABLE) == self._ours:
            if self._users is None:
                del os.environ[self.VARIABLE]
            else:
                os.environ[self.VARIABLE] = self._users
        self._ours = None


GENERATORS: dict[str, Generator] = {
    "random": Twister("random", lambda _, seed: random.seed(seed), lambda _: _python_key(random)),
    # `import numpy` does not load `numpy.random`, and touching it would cost the cell memory.
    "numpy.random": Twister("NumPy", lambda m, seed: m.seed(seed), _numpy_key),
    "torch": Torch("PyTorch"),
    "tensorflow": TensorFlow("TensorFlow"),
    "keras.src.backend.common.global_state": Twister(
        "Keras", _drop_keras_generator, lambda _: _python_key(random)
    ),
    "cupy": Cupy("CuPy", "seed", lambda m: m.random),
    "mlx.core": Opaque("MLX", "seed", lambda m: m.random),
    "polars": Opaque("Polars", "set_random_seed", _polars_core),
    "cv2": OpenCv("OpenCV", "setRNGSeed", lambda m: m),
    "dask.array": Twister("Dask", _seed_dask, _dask_key),
    "numba": Numba("Numba"),
    "faker.generator": Twister(
        "Faker", lambda m, seed: m.Generator.seed(seed), lambda m: _python_key(m.random)
    ),
    "sympy.core.random": Twister(
        "SymPy", lambda m, seed: m.seed(seed), lambda m: _python_key(m.rng)
    ),
}
