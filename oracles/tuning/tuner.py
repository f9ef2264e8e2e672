"""A `keras_tuner.Tuner` that trains candidates in batches if it can, and else one at a time."""

import json
import os
import traceback
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import keras
import keras_tuner
import numpy as np
from keras_tuner.engine.trial import Trial, TrialStatus
from keras_tuner.src.distribute.utils import is_chief_oracle
from keras_tuner.src.engine import tuner_utils

from oncozoo.oracles.checks import whole_number
from oncozoo.oracles.search.loop import default_batch_size
from oncozoo.oracles.seeding import seeded
from oncozoo.oracles.storage import write_atomic
from oncozoo.oracles.tuning.fingerprint import fingerprints
from oncozoo.oracles.tuning.hyperparameters import HyperParameters
from oncozoo.oracles.tuning.keras_trials import (
    BestWeights,
    frozen_garbage_collector,
    no_retracing_warnings,
    skip_sum_over_replicas,
    without_nan_epochs,
)
from oncozoo.oracles.tuning.oracle import SwarmOracle

# A subclass that overrides none of these needs no callback, which would slow every step.
_EPOCH_HOOKS = ("on_epoch_begin", "on_epoch_end", "on_batch_begin", "on_batch_end")


def _trial_seed(search_seed: int, trial: Trial) -> int:
    """31 bits, since Keras adds to its seeds. The search itself draws from streams 0 and 1."""
    entropy = np.random.SeedSequence([search_seed, 2, int(trial.trial_id)])
    return int(entropy.generate_state(1)[0] >> 1)


class Tuner(keras_tuner.Tuner):
    """Runs a search quietly, and resumes it after an interruption.

    A hypermodel with `fit_batch(hps, *args, **kwargs)` is given several candidates at once and
    returns a score, or a dict of metrics, for each. It declares its space in `declare(hp)`, and
    may cap the batch with `candidates_per_batch`. Any other hypermodel runs trial by trial.

    Args:
        oracle: one of `ORACLES`.
        batch_size: candidates per call of `fit_batch`. By default it follows from `max_trials`.
        fingerprint: names the data for the resume check, in place of a digest of it.
        on_batch: called with the number of trials that have just ended.
        overwrite: discard an earlier search in the folder. Other files there are kept.
        **kwargs: as for `keras_tuner.Tuner`.

    Example:
        >>> import tempfile
        >>> from oncozoo.oracles import EvolutionOracle
        >>> class Parabola:
        ...     def declare(self, hp):
        ...         return hp.Int("n", 1, 30)
        ...     def fit_batch(self, hps):
        ...         return [(self.declare(hp) - 7) ** 2 for hp in hps]
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     tuner = Tuner(EvolutionOracle(max_trials=15, seed=0), Parabola(), folder)
        ...     tuner.search()
        >>> tuner.get_best_hyperparameters()[0].values
        {'n': 7}
    """

    def __init__(
        self,
        oracle: SwarmOracle,
        hypermodel: Any = None,
        directory: str | os.PathLike[str] | None = None,
        project_name: str | None = None,
        batch_size: int | None = None,
        fingerprint: str | None = None,
        on_batch: Callable[[int], Any] | None = None,
        overwrite: bool = False,
        **kwargs: Any,
    ) -> None:
        if not isinstance(oracle, SwarmOracle):
            raise TypeError(
                f"This tuner needs one of oncozoo.oracles.ORACLES, not {type(oracle).__name__}."
            )
        self.batch_size = whole_number("batch_size", batch_size, 1) or default_batch_size(
            oracle.max_trials
        )
        self.fingerprint, self.on_batch = fingerprint, on_batch
        self._local_oracle = oracle  # on a worker, `oracle` becomes a client of the chief's
        self._batched = hypermodel if hasattr(hypermodel, "fit_batch") else None
        self._error: Exception | None = None
        oracle.verbose = 0
        # The base class finds the space by calling `build`, which for a batch is `declare`.
        declare = getattr(self._batched, "declare", hypermodel)
        super().__init__(oracle, declare, directory=directory, project_name=project_name, **kwargs)
        if self._batched is not None:
            self.hypermodel = hypermodel
        if overwrite and not self._is_worker():
            oracle.discard()

    def search(self, *args: Any, **kwargs: Any) -> None:
        """Run the trials that are left. The arguments go to the hypermodel."""
        if not self._is_worker():
            name = self.fingerprint
            data = fingerprints(args, kwargs) if name is None else {"its fingerprint": name}
            self.oracle.ledger.check_data(data)
        self._error = None
        searching = getattr(self._batched, "searching", nullcontext)
        with frozen_garbage_collector(), no_retracing_warnings(), searching():
            if self._batched is not None and not is_chief_oracle():
                self._search_in_batches(args, kwargs)
            else:
                super().search(*args, **kwargs)
        if not self._is_worker():
            self._report_failures()

    def history(self) -> list[dict[str, Any]]:
        """The values and score of each finished trial in the order tried. A failure scores NaN."""
        return [
            {
                "values": dict(t.hyperparameters.values),
                "score": np.nan if t.score is None else t.score,
            }
            for t in self._local_oracle.trials.values()
            if t.status != TrialStatus.RUNNING
        ]

    def _report_failures(self) -> None:
        trials = list(self.oracle.trials.values())
        messages = [trial.message for trial in trials if trial.message]
        if trials and not self.oracle.get_best_trials():
            self.oracle.discard()  # so that the search runs again once the cause is fixed
            if self._error:
                self._error.add_note(f"All {len(trials)} trials of the search failed.")
                raise self._error
            cause = messages[0] if messages else "Every score was NaN."
            raise RuntimeError(f"All {len(trials)} trials of the search failed. {cause}")
        if self._error:
            warnings.warn(
                f"{len(messages)} of {len(trials)} trials raised, the first with {self._error!r}",
                stacklevel=3,
            )

    # Batches.

    def _search_in_batches(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        size = min(self.batch_size, getattr(self._batched, "candidates_per_batch", 0) or np.inf)
        self.on_search_begin()
        while True:
            self.pre_create_trial()
            if self._is_worker():  # KerasTuner's protocol carries one trial at a time
                trials = [self.oracle.create_trial(self.tuner_id)]
            else:
                trials = self.oracle.create_trials(self.tuner_id, int(size))
            if trials[0].status == TrialStatus.STOPPED:
                break
            if trials[0].status == TrialStatus.IDLE:
                continue
            for trial in trials:
                self.on_trial_begin(trial)
            results = self._fit_batch(trials, args, kwargs)
            for trial, result in zip(trials, results, strict=True):
                if result is not None:
                    self.oracle.update_trial(trial.trial_id, result)
                trial.status = TrialStatus.INVALID if result is None else TrialStatus.COMPLETED
            self._end(trials)
        self.on_search_end()

    def _fit_batch(self, trials: list[Trial], args: Any, kwargs: Any) -> list[Any]:
        """Metrics for each trial, or None for one that raises when it runs alone."""
        try:
            hps = [trial.hyperparameters for trial in trials]
            results = list(self.hypermodel.fit_batch(hps, *args, **kwargs))
        except keras_tuner.errors.FatalError:
            raise
        except Exception as error:
            if len(trials) == 1:
                self._error = self._error or error
                trials[0].message = traceback.format_exc()
                return [None]
        else:
            if len(results) != len(trials):
                raise ValueError(
                    f"fit_batch gave {len(results)} scores for {len(trials)} candidates."
                )
            name = self.oracle.objective.name
            return [
                result if isinstance(result, dict) else {name: float(result)} for result in results
            ]
        half = len(trials) // 2
        first, second = trials[:half], trials[half:]
        return self._fit_batch(first, args, kwargs) + self._fit_batch(second, args, kwargs)

    def _end(self, trials: list[Trial]) -> None:
        if self._is_worker():
            self.oracle.end_trial(trials[0])
        else:
            self.oracle.end_trials(trials)
        ended = sum(trial.status != TrialStatus.RUNNING for trial in trials)
        if self.on_batch and ended:
            self.on_batch(ended)

    # Single trials.

    def on_trial_begin(self, trial: Trial) -> None:
        if self._is_worker():  # KerasTuner's protocol gives inactive parameters their defaults
            received = trial.hyperparameters
            trial.hyperparameters = HyperParameters.of(received.space, received.values)
            trial.hyperparameters.ensure_active_values()

    def on_trial_end(self, trial: Trial) -> None:
        self._end([trial])
        self.save()

    def _run_and_update_trial(self, trial: Trial, *args: Any, **kwargs: Any) -> None:
        seed = self._local_oracle.seed  # None on a worker whose oracle was given none
        with nullcontext() if seed is None else seeded(_trial_seed(seed, trial)):
            super()._run_and_update_trial(trial, *args, **kwargs)

    def _try_run_and_update_trial(self, trial: Trial, *args: Any, **kwargs: Any) -> None:
        try:
            self._run_and_update_trial(trial, *args, **kwargs)
            trial.status = TrialStatus.COMPLETED
        except keras_tuner.errors.FatalError:
            raise
        except Exception as error:
            final = isinstance(error, keras_tuner.errors.FailedTrialError)
            trial.status = TrialStatus.FAILED if final else TrialStatus.INVALID
            trial.message = traceback.format_exc()
            self._error = self._error or error

    def run_trial(self, trial: Trial, *args: Any, **kwargs: Any) -> list[Any]:
        objective, hp = self.oracle.objective, trial.hyperparameters
        if type(self.hypermodel).fit is keras_tuner.HyperModel.fit:
            kwargs.setdefault("verbose", 0)
        user_callbacks = kwargs.pop("callbacks", None) or []
        best, results = BestWeights(objective), []
        for execution in range(self.executions_per_trial):
            callbacks = self._deepcopy_callbacks(user_callbacks)
            if callbacks:
                self._configure_tensorboard_dir(callbacks, trial, execution)
            if any(getattr(type(self), name) is not getattr(Tuner, name) for name in _EPOCH_HOOKS):
                callbacks.append(tuner_utils.TunerCallback(self, trial))
            model = self._try_build(hp)
            skip_sum_over_replicas(model)
            result = self.hypermodel.fit(hp, model, *args, **kwargs, callbacks=[*callbacks, best])
            tuner_utils.validate_trial_results(result, objective, "HyperModel.fit()")
            results.append(without_nan_epochs(result, objective))
        if self._among_the_best(results):
            if best.weights is not None:
                model.set_weights(best.weights)
            self._save_weights(trial, model)
        return results

    def _among_the_best(self, results: list[Any]) -> bool:
        objective, keep = self.oracle.objective, self._local_oracle.keep_weights
        if not keep:
            return keep is None
        score = objective.get_value(tuner_utils.convert_to_metrics_dict(results, objective))
        best_trials = self.oracle.get_best_trials(keep)
        return len(best_trials) < keep or not objective.better_than(best_trials[-1].score, score)

    def _save_weights(self, trial: Trial, model: keras.Model) -> None:
        if model.built:
            config = json.dumps(model.get_build_config()).encode()
            write_atomic(self._get_build_config_fname(trial.trial_id), config)
            scratch = os.path.join(
                self.get_trial_dir(trial.trial_id), f".{self.tuner_id}.weights.h5"
            )
            model.save_weights(scratch)
            os.replace(scratch, self._get_checkpoint_fname(trial.trial_id))

    def load_model(self, trial: Trial) -> keras.Model:
        if not os.path.exists(self._get_checkpoint_fname(trial.trial_id)):
            raise FileNotFoundError(
                f"Trial {trial.trial_id} kept no weights: batches keep none, and single trials "
                "only the oracle's best `keep_weights`. Train it from its hyperparameters."
            )
        return super().load_model(trial)

    def save(self) -> None:
        """Write the state of a subclass that has any. The oracle keeps its own journal."""
        if state := self.get_state():
            write_atomic(self._get_tuner_fname(), json.dumps(state).encode())
