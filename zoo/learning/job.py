"""The services that an entry gets while it learns one fold, and the record of what it did."""

import io
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import keras_tuner
import numpy as np

from oncozoo.learning.rows import SEARCH_ROWS, Folds, Rows
from oncozoo.oracles import ORACLES, Tuner
from oncozoo.oracles.selection import select_features
from oncozoo.oracles.storage import write_atomic


@dataclass
class Record:
    """What the report shows of one fold's training. All of it is JSON."""

    fits: int = 0  # networks trained; `search` and `learning.training` count their own
    inner_folds: int = 0
    searches: list[dict[str, Any]] = field(default_factory=list)
    chosen: dict[str, list[str]] = field(default_factory=dict)  # feature names per modality
    notes: dict[str, Any] = field(default_factory=dict)  # such as a fusion weight


@dataclass
class Job:
    """Each stage has a `name`, unique in the fold and fit for a file name.

    A stopped run replays `Entry.fit`, and finished stages answer from disk. So all randomness must
    come from `seed_for`.
    """

    folder: Path
    seed: int = 0
    oracle: str | None = None  # the user's choices, which override the entry's
    trials: int | None = None
    screen: bool = True
    status: Callable[[str], None] = lambda text: None
    record: Record = field(default_factory=Record)
    # Classifiers to score beside the head, as its parts are. They are never saved.
    rivals: dict[str, Callable[[Rows], np.ndarray]] = field(default_factory=dict)

    def seed_for(self, name: str) -> int:
        return int(np.random.default_rng([self.seed, zlib.crc32(name.encode())]).integers(2**30))

    def refold(self, name: str, rows: Rows, k: int) -> Rows:
        """The rows with `k` new inner folds."""
        self.record.inner_folds = k
        return rows.refolded(k, self.seed_for(name))

    def search(
        self,
        name: str,
        hypermodel: keras_tuner.HyperModel,
        *args: Any,
        oracle: str,
        trials: int,
        networks: int | None = None,
        **kwargs: Any,
    ) -> keras_tuner.HyperParameters:
        """The hyperparameters with the lowest `val_loss`. Other arguments go to the hypermodel.

        `networks` is how many one trial trains: by default one for each of `folds`.
        """
        oracle, trials = self.oracle or oracle, self.trials or trials
        ended = 0

        def on_batch(count: int) -> None:
            nonlocal ended
            ended += count
            self.status(f"{name}: {ended}/{trials} trials")

        on_batch(0)
        objective = keras_tuner.Objective("val_loss", "min")
        tuner = Tuner(
            ORACLES[oracle](objective, trials, seed=self.seed_for(name), screen=self.screen),
            hypermodel,
            directory=self.folder,
            project_name=name,
            fingerprint=name,  # the run folder is already tied to its data
            on_batch=on_batch,
        )
        tuner.search(*args, **kwargs)
        best = tuner.get_best_hyperparameters(1)[0]
        scores = [trial["score"] for trial in tuner.history()]
        each = len(kwargs.get("folds", [None])) if networks is None else networks
        self.record.fits += len(scores) * each
        self._log(name, oracle, "validation loss", scores, best.values)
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
        """The mask that `oncozoo.oracles.selection.select_features` finds.

        Its fitness compares all pairs of rows, so it sees only a sample of a large cohort.
        """

        def run() -> dict[str, np.ndarray]:
            seed = self.seed_for(name)
            some = np.sort(np.random.default_rng(seed).permutation(len(y))[:SEARCH_ROWS])
            pairs = [[np.flatnonzero(np.isin(some, side)) for side in fold] for fold in folds]
            data = x[some], y[some], [(a, b) for a, b in pairs if len(a) and len(b)]
            found = select_features(
                *data, optimiser, evaluations, seed=seed, screen=self.screen, **kwargs
            )
            return {"mask": found.mask, "history": np.asarray(found.history)}

        found = self.remember(name, run)
        best = {"features": int(found["mask"].sum())}
        self._log(name, optimiser, "fitness", found["history"].tolist(), best)
        return found["mask"]

    def remember(
        self, name: str, compute: Callable[[], dict[str, np.ndarray]]
    ) -> dict[str, np.ndarray]:
        """The arrays that a costly stage gives, kept so that a resumed run does not repeat it."""
        self.status(name)
        path = self.folder / f"{name}.npz"
        fits = self.record.fits
        if not path.exists():
            buffer = io.BytesIO()
            arrays: dict[str, Any] = compute()
            np.savez(buffer, **arrays, _fits=self.record.fits - fits)
            self.folder.mkdir(parents=True, exist_ok=True)
            write_atomic(path, buffer.getvalue())
        with np.load(path) as stored:
            self.record.fits = fits + int(stored["_fits"])
            return {key: stored[key] for key in stored.files if key != "_fits"}

    def _log(
        self, name: str, oracle: str, measure: str, scores: Iterable[float | None], best: dict
    ) -> None:
        self.record.searches.append(
            {
                "name": name,
                "oracle": oracle,
                "screened": self.screen and oracle != "random",
                "measure": measure,
                "scores": [s if s is not None and np.isfinite(s) else None for s in scores],
                "best": dict(best),
            }
        )
