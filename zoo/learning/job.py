"""The services that an entry gets while it learns one fold."""

import io
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import keras_tuner
import numpy as np

from oncozoo.learning.folds import SEARCH_ROWS, Folds
from oncozoo.learning.records import JobRecord, SearchRecord
from oncozoo.learning.rows import Rows
from oncozoo.oracles import ORACLES, Tuner
from oncozoo.oracles.search.loop import default_batch_size
from oncozoo.oracles.selection import select_features
from oncozoo.oracles.storage import write_atomic

OPENING_TRIALS = 4  # the fewest first positions that a screened search tries before any move
# A shortlist has at most so many candidates, and none whose loss is this share above the best.
SHORTLIST, NEAR_BEST = 3, 0.25


@dataclass
class Job:
    """Runs an entry's stages. Each has a `name`, unique in the fold and fit for a file name.

    A stopped run replays `Entry.fit`, and finished stages answer from disk. So all randomness must
    come from `seed_for`.

    Example:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     first = Job(Path(folder)).remember("stage", lambda: {"x": np.arange(2)})
        ...     Job(Path(folder)).remember("stage", lambda: 1 / 0)
        {'x': array([0, 1])}
    """

    folder: Path
    seed: int = 0
    oracle: str | None = None  # the user's choice, which replaces the entry's
    trials: int | None = None  # the same
    screen: bool = True
    status: Callable[[str], None] = lambda text: None
    record: JobRecord = field(default_factory=JobRecord)
    # Models to score beside the head, each from rows to their estimates. They are never saved.
    rivals: dict[str, Callable[[Rows], np.ndarray]] = field(default_factory=dict)

    def seed_for(self, name: str) -> int:
        """A seed that depends only on the user's seed and this name."""
        return int(np.random.default_rng([self.seed, zlib.crc32(name.encode())]).integers(2**30))

    def refold(self, name: str, rows: Rows, count: int) -> Rows:
        """The rows with `count` new inner folds."""
        self.record.inner_folds = count
        return rows.refolded(count, self.seed_for(name))

    def search(
        self, name: str, hypermodel: keras_tuner.HyperModel, *args: Any, **kwargs: Any
    ) -> keras_tuner.HyperParameters:
        """The best candidate of a `shortlist`."""
        return self.shortlist(name, hypermodel, *args, **kwargs)[0]

    def shortlist(
        self,
        name: str,
        hypermodel: keras_tuner.HyperModel,
        *args: Any,
        oracle: str,
        trials: int,
        networks: int | None = None,
        batch: int | None = None,
        **kwargs: Any,
    ) -> list[keras_tuner.HyperParameters]:
        """Searches a hypermodel's space, starting with its defaults and its `portfolio`.

        Args:
            name: The stage's name.
            hypermodel: Its `fit_batch` or `fit` gets `args` and `kwargs`, and gives `val_loss`.
            oracle: The entry's choice of oracle.
            trials: The entry's choice of the number of candidates.
            networks: How many a trial trains, for the record: by default one for each of `folds`.
            batch: The candidates in one call of `fit_batch`. By default it follows from `trials`.

        Returns:
            The few candidates with the lowest `val_loss`, best first. Their order is partly
            chance, so the mean of their models predicts better than the first alone.
        """
        oracle, trials = self.oracle or oracle, self.trials or trials
        ended = 0

        def on_batch(count: int) -> None:
            nonlocal ended
            ended += count
            self.status(f"{name}: {ended}/{trials} trials")

        on_batch(0)
        objective = keras_tuner.Objective("val_loss", "min")
        portfolio, seed = getattr(hypermodel, "portfolio", ()), self.seed_for(name)
        tuner = Tuner(
            ORACLES[oracle](objective, trials, seed=seed, screen=self.screen, portfolio=portfolio),
            hypermodel,
            directory=self.folder,
            project_name=name,
            batch_size=batch or max(OPENING_TRIALS, default_batch_size(trials)),
            fingerprint=name,  # the run folder is already tied to its data
            on_batch=on_batch,
        )
        tuner.search(*args, **kwargs)
        leaders = tuner.oracle.get_best_trials(SHORTLIST)
        limit = leaders[0].score + NEAR_BEST * abs(leaders[0].score)
        best = [trial.hyperparameters for trial in leaders if trial.score <= limit]
        scores = [trial["score"] for trial in tuner.history()]
        per_trial = len(kwargs.get("folds", [None])) if networks is None else networks
        self.record.fits += len(scores) * per_trial
        self._record_search(name, oracle, "validation loss", scores, best[0].values)
        return best

    def select(
        self,
        name: str,
        x: np.ndarray,
        y: np.ndarray,
        folds: Folds,
        optimiser: str,
        evaluations: int,
        **kwargs: Any,
    ) -> np.ndarray:
        """Selects features by `oncozoo.oracles.selection.select_features`, which gets `kwargs`.

        Its fitness compares all pairs of rows, so it sees only a sample of a large cohort.

        Args:
            name: The stage's name.
            x: The features.
            y: The outcome's `stand_in` for the targets.
            folds: The folds that a set of features is scored on.
            optimiser: The name of the optimiser.
            evaluations: The number of sets to try.

        Returns:
            A mask over the columns of `x`.
        """

        def run() -> dict[str, np.ndarray]:
            seed = self.seed_for(name)
            kept = np.sort(np.random.default_rng(seed).permutation(len(y))[:SEARCH_ROWS])
            pairs = [[np.flatnonzero(np.isin(kept, side)) for side in fold] for fold in folds]
            usable = [(first, second) for first, second in pairs if len(first) and len(second)]
            settings: dict[str, Any] = {"seed": seed, "screen": self.screen} | kwargs
            selection = select_features(
                x[kept],
                y[kept],
                usable,
                optimiser,
                evaluations,
                measured=y.dtype.kind == "f",
                **settings,
            )
            return {"mask": selection.mask, "history": np.asarray(selection.history)}

        result = self.remember(name, run)
        best = {"features": int(result["mask"].sum())}
        self._record_search(name, optimiser, "fitness", result["history"].tolist(), best)
        return result["mask"]

    def remember(
        self, name: str, compute: Callable[[], dict[str, np.ndarray]]
    ) -> dict[str, np.ndarray]:
        """The arrays that a costly stage gives, kept so that a resumed run does not repeat it."""
        self.status(name)
        path = self.folder / f"{name}.npz"
        fits_before = self.record.fits
        if not path.exists():
            buffer = io.BytesIO()
            arrays: dict[str, Any] = compute()
            np.savez(buffer, **arrays, _fits=self.record.fits - fits_before)
            self.folder.mkdir(parents=True, exist_ok=True)
            write_atomic(path, buffer.getvalue())
        with np.load(path) as stored:
            self.record.fits = fits_before + int(stored["_fits"])
            return {key: stored[key] for key in stored.files if key != "_fits"}

    def _record_search(
        self, name: str, oracle: str, measure: str, scores: Iterable[float | None], best: dict
    ) -> None:
        finite = [score if score is not None and np.isfinite(score) else None for score in scores]
        opening_only = oracle != "random" and len(finite) <= OPENING_TRIALS
        screened = self.screen and oracle != "random" and not opening_only
        self.record.searches.append(
            SearchRecord(name, oracle, screened, measure, finite, dict(best), opening_only)
        )
