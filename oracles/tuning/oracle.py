"""The adapter that makes any optimiser a `keras_tuner.Oracle`."""

import copy
import math
import threading
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import keras_tuner
from keras_tuner.engine.trial import Trial, TrialStatus
from keras_tuner.src.distribute.utils import is_chief_oracle
from keras_tuner.src.engine.metrics_tracking import MetricsTracker

from oncozoo.oracles.checks import whole_number
from oncozoo.oracles.optimisers import Optimiser
from oncozoo.oracles.search.loop import OPEN_BUDGET
from oncozoo.oracles.storage import Journal, ResumeError
from oncozoo.oracles.tuning import files, objectives
from oncozoo.oracles.tuning import hyperparameters as hps
from oncozoo.oracles.tuning.leases import Leases
from oncozoo.oracles.tuning.ledger import FORMAT, Ledger

ENDLESS_FAILURES = 50  # in a row end a search with no `max_trials`, which would else never stop
IDLE_SECONDS = 0.02  # KerasTuner's tuners ask again at once after an IDLE answer


def _derived(read: Callable[["SwarmOracle"], Any]) -> Any:
    """A read-only attribute in place of one that KerasTuner's `__init__` sets to be empty."""

    def write(oracle: "SwarmOracle", value: Any) -> None:
        if hasattr(oracle, "_ledger"):  # that `__init__` has ended
            raise AttributeError("This attribute follows from the search, and cannot be set.")

    return property(read, write)


class SwarmOracle(keras_tuner.Oracle):
    """A `keras_tuner.Oracle` that moves by the rule of `optimiser`.

    Args:
        objective, max_trials, hyperparameters, allow_new_entries, tune_new_entries,
            max_retries_per_trial: as for any `keras_tuner.Oracle`.
        seed: any whole number from 0. None draws one, which a resumed search keeps.
        screen: whether a Gaussian process chooses among many moves. False is the printed rule.
        max_consecutive_failed_trials: stop after this many failures in a row.
        keep_weights: how many of the best trials keep their weights on disk. None keeps all.
        lease: seconds after which a silent worker's trial is given out again. By default, three
            times the slowest trial so far.
        portfolio: values to try after the declared defaults, which come first. Each takes the
            default of any parameter that it leaves out. Random search tries neither.

    Example:
        >>> from oncozoo.oracles import AntLionOracle
        >>> space = keras_tuner.HyperParameters()
        >>> _ = space.Int("units", 8, 64)
        >>> oracle = AntLionOracle("val_loss", max_trials=20, seed=0, hyperparameters=space)
        >>> oracle.verbose = 0
        >>> oracle.title
        'ant lion optimiser, screened'
        >>> list(oracle.create_trial("tuner0").hyperparameters.values)
        ['units']
    """

    optimiser: ClassVar[type[Optimiser]]

    def __init__(
        self,
        objective: Any = None,
        max_trials: int | None = 50,
        seed: int | None = None,
        hyperparameters: keras_tuner.HyperParameters | None = None,
        screen: bool = True,
        *,
        allow_new_entries: bool = True,
        tune_new_entries: bool = True,
        max_retries_per_trial: int = 0,
        max_consecutive_failed_trials: int | None = None,
        keep_weights: int | None = 5,
        lease: float | None = None,
        portfolio: Sequence[Mapping[str, Any]] = (),
    ) -> None:
        super().__init__(
            objectives.create(objective),
            whole_number("max_trials", max_trials, 1),
            hyperparameters,
            allow_new_entries,
            tune_new_entries,
            max_retries_per_trial=max_retries_per_trial,
            max_consecutive_failed_trials=max_consecutive_failed_trials,
        )
        self.hyperparameters: hps.HyperParameters = hps.HyperParameters.of(
            self.hyperparameters.space, self.hyperparameters.values
        )
        self.seed = whole_number("seed", seed, 0)
        self.screen = bool(screen) and self.optimiser.screenable
        self.portfolio = portfolio
        self.keep_weights = whole_number("keep_weights", keep_weights, 0)
        self._lock = threading.RLock()  # KerasTuner's own stays held after an exception
        self._leases = Leases(lease)
        self._folder: Path | None = None
        self._ledger: Ledger | None = None
        self._declared = self.hyperparameters  # the space as it was before any trial
        self._failures = 0

    @property
    def title(self) -> str:
        """Which algorithm runs, for reports."""
        if not self.optimiser.screenable:
            return self.optimiser.title
        return f"{self.optimiser.title}, {'screened' if self.screen else 'unscreened'}"

    trials = _derived(lambda self: self.ledger.trials)
    start_order = _derived(lambda self: list(self.ledger.trials))
    end_order = _derived(lambda self: self.ledger.ended)
    tuner_ids = _derived(lambda self: self._leases.responsive_tuners())
    ongoing_trials = _derived(
        lambda self: {k: self.trials[v[0]] for k, v in self._leases.held.copy().items() if v}
    )

    # Giving trials out.

    def create_trial(self, tuner_id: str) -> Trial:
        return self.create_trials(tuner_id, 1)[0]

    def create_trials(self, tuner_id: str, count: int) -> list[Trial]:
        """Up to `count` trials that spread out, or else one that is IDLE or STOPPED."""
        with self._lock:
            self._leases.renew(tuner_id)
            held = self._leases.held.get(tuner_id)
            trials = (
                [self.trials[trial_id] for trial_id in held] if held else self._next_trials(count)
            )
            if trials:
                self._leases.held[tuner_id] = [trial.trial_id for trial in trials]
                for trial in trials:
                    self._display.on_trial_begin(trial)
                return trials
            if self._too_many_failures() or not self.ledger.unfinished():
                self._leases.dismiss(tuner_id)
                return [Trial(self.get_space(), str(len(self.trials)), TrialStatus.STOPPED)]
        time.sleep(IDLE_SECONDS)
        return [Trial(self.get_space(), str(len(self.trials)), TrialStatus.IDLE)]

    def _next_trials(self, count: int) -> list[Trial]:
        """Unfinished trials that no tuner holds, or else new ones, or else a silent tuner's."""
        if self._too_many_failures():
            return []
        unfinished = [(t, self._leases.holders(t.trial_id)) for t in self.ledger.unfinished()]
        if unheld := [trial for trial, holders in unfinished if not holders]:
            return unheld[:count]
        if self.max_trials:
            count = min(count, self.max_trials - len(self.trials))
        if count > 0 and (new := self.ledger.ask(count, self.max_trials or OPEN_BUDGET)):
            return new
        # Only a tuner with nothing else to do takes over, so a slow worker costs no other trial.
        responsive = self._leases.responsive_tuners()
        return [trial for trial, holders in unfinished if not holders & responsive][:1]

    def _too_many_failures(self) -> bool:
        default = math.inf if self.max_trials else ENDLESS_FAILURES
        return self._failures >= (self.max_consecutive_failed_trials or default)

    # Taking results back.

    def update_trial(self, trial_id: str, metrics: dict[str, float], step: int = 0) -> Trial:
        with self._lock:
            trial = self.trials[trial_id]
            self._check_objective_found(metrics)
            if trial.status not in (TrialStatus.COMPLETED, TrialStatus.FAILED):
                objectives.record(trial.metrics, self.objective, metrics, step)
            return trial

    def end_trial(self, trial: Trial) -> None:
        self.end_trials([trial])

    def end_trials(self, trials: list[Trial]) -> None:
        """End trials together, so that an interruption keeps all of their results or none."""
        with self._lock:
            running = self.ledger.search.running
            trials = [trial for trial in trials if int(trial.trial_id) in running]
            ended = [scored for trial in trials if (scored := self._score(trial))]
            if ended:
                self.ledger.end(ended)
            for trial in trials:
                self._leases.release(trial.trial_id)
            for trial in ended:
                self._failures = self._failures + 1 if trial.score is None else 0
                if trial.trial_id in self._display.trial_start:
                    self._display.on_trial_end(trial)
            self._drop_weights(ended)
            if ended and self._too_many_failures():
                self._give_up(ended[-1])

    def _score(self, reported: Trial) -> Trial | None:
        """Our own copy of a trial with its outcome, or None if it is to run again."""
        trial = self.trials[reported.trial_id]
        self.update_space(reported.hyperparameters)
        if reported is not trial:  # a worker's copy, which holds defaults for inactive values
            values = reported.hyperparameters.values | trial.hyperparameters.values
            trial.hyperparameters = hps.HyperParameters.of(reported.hyperparameters.space, values)
        status, trial.message = reported.status, reported.message
        trial.score, trial.best_step = objectives.best(trial.metrics, self.objective)
        if status not in (TrialStatus.INVALID, TrialStatus.FAILED) and trial.score is not None:
            trial.status = TrialStatus.COMPLETED
            return trial
        self._run_times[trial.trial_id] += 1
        if (
            status != TrialStatus.FAILED
            and self._run_times[trial.trial_id] <= self.max_retries_per_trial
        ):
            trial.status, trial.metrics, trial.score = TrialStatus.RUNNING, MetricsTracker(), None
            return None
        trial.status = TrialStatus.FAILED
        return trial

    def _give_up(self, last: Trial) -> None:
        message = f"{self._failures} trials in a row failed.\n{last.message or ''}"
        if not is_chief_oracle():
            self._failures = 0
            raise RuntimeError(message)
        warnings.warn(message, stacklevel=2)  # raising would crash a worker and hang the chief

    def _drop_weights(self, ended: list[Trial]) -> None:
        """Delete the weights of trials that are not, or no longer, among the best."""
        keep = self.keep_weights
        if self._folder is None or keep is None:
            return
        ranked = [trial for *_, trial in self.ledger.ranking[: keep + len(ended)]]
        for trial in {*ended, *ranked} - {*ranked[:keep]}:
            files.delete_weights(self._folder, trial.trial_id)

    def get_best_trials(self, num_trials: int = 1) -> list[Trial]:
        """The best completed trials, never a failed one. Of equals, the earlier comes first."""
        with self._lock:
            return [trial for *_, trial in self.ledger.ranking[:num_trials]]

    # The space.

    def update_space(self, hyperparameters: keras_tuner.HyperParameters) -> None:
        with self._lock:
            known = len(self.hyperparameters.space)
            space = hps.parents_first(hyperparameters.space)
            super().update_space(hps.HyperParameters.of(space, {}))
            if self._ledger and (new := self.hyperparameters.space[known:]):
                self._ledger.declare(new)

    # Saving and resuming.

    @property
    def ledger(self) -> Ledger:
        """The search so far. It is read on first use, when the tuner has declared its space."""
        with self._lock:
            if self._ledger is None:
                journal = Journal(self._folder / files.JOURNAL) if self._folder else None
                if self._folder and (self._folder / files.OTHER_ORACLES_STATE).exists():
                    raise ResumeError(
                        f"{self._folder} holds another oracle's search. Use another folder."
                    )
                self._open(journal.read() if journal else [], journal)
            assert self._ledger
            return self._ledger

    def _open(self, events: list[dict[str, Any]], journal: Journal | None) -> None:
        # Random search is what the others are measured against, so it gets no help.
        first = hps.first_values(self._declared.space, self.portfolio)
        header = {
            "format": FORMAT,
            "optimiser": self.optimiser.title,
            "screen": self.screen,
            "seed": self.seed,
            "objective": objectives.describe(self.objective),
            "maximise": self.objective.direction == "max",
            "budget": self.max_trials or OPEN_BUDGET,
            "space": hps.describe(hps.parents_first(self._declared.space)),
            "first": first if self.optimiser.screenable else [],
        }
        self._ledger = Ledger(header, self.optimiser, events, journal)
        self.seed = self._ledger.header["seed"]
        self.hyperparameters = self._declared.copy()
        self.hyperparameters.merge(self._ledger.parameters, overwrite=False)
        self._leases.held.clear()

    def _set_project_dir(self, directory: Any, project_name: str) -> None:
        super()._set_project_dir(directory, project_name)
        self._folder = Path(directory, project_name).absolute()
        self.reload()
        files.delete_empty_tuner_state(self._folder)

    def discard(self) -> None:
        """Forget the search, and delete the files that it wrote and no others."""
        with self._lock:
            if self._folder:
                files.delete_search(self._folder)
            self.reload()

    def save(self) -> None:
        """Does nothing: each event is written as it happens."""

    def reload(self) -> None:
        self._ledger, self.hyperparameters = None, self._declared

    def get_state(self) -> dict[str, Any]:
        return {"events": copy.deepcopy(self.ledger.events)}

    def set_state(self, state: dict[str, Any]) -> None:
        """Take over the search of `get_state`, in memory only."""
        self._open(copy.deepcopy(state["events"]), None)
