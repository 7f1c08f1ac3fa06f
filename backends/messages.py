"""Everything that a coordinator and a worker say to each other."""

from dataclasses import dataclass, field
from typing import Any, Literal

from backends.frames import Frame
from backends.inputs import InputColumn
from backends.models import Model, Pickled
from backends.protocol import Array


@dataclass(frozen=True, kw_only=True)
class StartUp:
    """The first message. The answer is `Ready` or `Failure`."""

    adapter_file: str
    adapter_class: str
    loop: str
    device: str  # "cpu" or "gpu"
    threads: int
    packages: tuple[str, ...] = ()  # to report even if nothing imports them
    search_path: tuple[str, ...] = ()  # where the user's modules are looked for first
    objects: dict[str, Pickled] = field(default_factory=dict)  # by the code that names them
    models: tuple[Model, ...] = ()  # whose code to import, off the clock
    installed: tuple[str, ...] = ()  # folders with the user's own project, as built


@dataclass(frozen=True, kw_only=True)
class Train:
    """One trial. The answer is any number of `Pause`, then `Trained` or `Failure`."""

    case: int | str  # the regressor is kept for as long as this stays the same
    model: Model
    seed: int
    x_fit: Array | Frame  # the training rows, then the validation rows
    y_fit: Array
    n_train: int
    x_test: Array | Frame
    columns: tuple[InputColumn, ...] = ()  # for a network of the user's; see `Inputs`
    shuffle: bool = True
    verifying: bool = False
    dense_gradients: bool = False
    weights: tuple[Array, ...] | None = None  # in place of those that the seed gives
    orders: Array | None = None  # likewise
    shares_core: bool = False  # with another worker: times leave out the wait for it
    stop_after: int | None = None  # epochs; nothing is predicted then
    afresh: bool = True  # False trains the kept regressor further, where only the time matters
    profile: bool = False
    searching: bool = False  # only the validation error is wanted, and those rows are never fitted
    rounds: int | None = None  # of a booster that has no validation rows to stop by
    second_set_up: bool = False  # whether to time that of a second, new model too


@dataclass(frozen=True)
class Pause:
    """Sent while the clock is stopped. The worker goes on when it gets the same message back."""

    stage: Literal["starting", "training", "finished"]
    epochs: int = 0


@dataclass(frozen=True, kw_only=True)
class Loaded:
    """What a worker has imported so far."""

    packages: dict[str, str]  # the version of each distribution, and of "python"
    files: dict[str, str]  # a checksum of each module that no distribution installed, by its path
    entry_files: tuple[str, ...] = ()  # where the models' code was found


@dataclass(frozen=True, kw_only=True)
class Ready:
    loaded: Loaded
    overridden: dict[str, str]  # the user's environment variables that the adapter set anew
    epsilon_before_correction: bool = False


@dataclass(frozen=True, kw_only=True)
class Trained:
    metrics: dict[str, float]
    n_train: int
    n_validation: int
    n_features: int
    epoch_s: tuple[float, ...] = ()
    losses: tuple[float, ...] = ()
    validation_losses: tuple[float, ...] = ()
    validation_errors: tuple[float, ...] = ()  # RMSE over the target's deviation
    calls: tuple[str, ...] = ()  # the names of the usual and the native way to predict
    layers: tuple[tuple[str, str, int], ...] = ()  # each one's name, kind and parameters
    chosen: dict[str, Any] = field(default_factory=dict)  # by a search of the model's own
    predicted: Array | None = None
    profile: dict[str, float] = field(default_factory=dict)  # seconds by function
    asleep_s: float = 0.0  # for how much of the training the main thread neither ran nor could
    loaded: Loaded | None = None


@dataclass(frozen=True)
class Failure:
    status: Literal["diverged", "failed", "timeout", "unavailable"]
    reason: str
    cpu_build: bool = False  # a GPU was asked for, and another build of the framework may have it
    bad_request: bool = False  # an object that the Python API was given cannot be loaded here
