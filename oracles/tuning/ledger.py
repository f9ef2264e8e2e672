"""The record of a search: a list of events, from which all of its state follows.

An event is applied in the same way when it happens and when it is read back, so a resumed search
is the search that was stopped, and no optimiser has to save anything.

The first event is the header. Each later one has a single key:

    data     digests of the search's arguments
    budget   a new number of trials
    declare  parameters that a trial added to the space
    ask      the points of new trials, by ID
    end      the results of trials
"""

import bisect
import math
import secrets
from typing import Any

import numpy as np
from keras_tuner.engine.trial import Trial, TrialStatus
from keras_tuner.src.engine.metrics_tracking import MetricsTracker

from oncozoo.oracles.optimisers import Optimiser
from oncozoo.oracles.search.loop import Search
from oncozoo.oracles.search.space import Space
from oncozoo.oracles.storage import Journal, ResumeError
from oncozoo.oracles.tuning import hyperparameters as hps

FORMAT = 1  # of the events
Event = dict[str, Any]


class Ledger:
    """Trials and the `Search` behind them. `header` says what is searched, and how."""

    def __init__(
        self,
        header: Event,
        optimiser: type[Optimiser],
        events: list[Event],
        journal: Journal | None,
    ) -> None:
        if events:
            _check_same(header, events[0], journal)
            header = events[0]
        elif header["seed"] is None:
            header["seed"] = secrets.randbits(32)
        self.header, self.journal = header, journal
        self.events = events or [header]
        self._written = len(events)
        self.parameters = hps.declarations(header["space"])
        self._declared_early = {parameter.name for parameter in self.parameters}
        space = self._space()
        first = [space.point(values) for values in header.get("first", [])]
        self.search = Search(
            space, optimiser, header["budget"], header["seed"], header["screen"], first
        )
        self.trials: dict[str, Trial] = {}
        self.ended: list[str] = []
        # (loss, number, trial) of the completed trials, best first.
        self.ranking: list[tuple[float, int, Trial]] = []
        self.data: dict[str, str] | None = None
        for event in self.events[1:]:
            if "ask" in event:
                points = np.array(list(event["ask"].values()))
                self.search.ask(len(points), replay=points)
            self._apply(event)

    def unfinished(self) -> list[Trial]:
        waiting = len(self.trials) > len(self.ended)
        return (
            [t for t in self.trials.values() if t.status == TrialStatus.RUNNING] if waiting else []
        )

    def ask(self, count: int, budget: int) -> list[Trial]:
        """Start up to `count` new trials."""
        if budget != self.search.budget:
            self._record({"budget": budget})
        points = self.search.ask(count)
        asked = {str(n).zfill(len(str(budget))): point.tolist() for n, point in points.items()}
        if asked:
            self._record({"ask": asked})
        return [self.trials[trial_id] for trial_id in asked]

    def declare(self, parameters: list[Any]) -> None:
        self._record({"declare": hps.describe(parameters)})

    def end(self, trials: list[Trial]) -> None:
        """Record finished trials: all of them or, if the process dies, none."""
        self._record({"end": [self._result(trial) for trial in trials]})

    def check_data(self, data: dict[str, str]) -> None:
        """Record the digests of the data, or raise ResumeError if others are recorded."""
        if self.data is None:
            self._record({"data": data})
        elif changed := [
            name for name in self.data | data if self.data.get(name) != data.get(name)
        ]:
            raise _refusal([f"the data differs in {', '.join(changed)}"], self.journal)

    def _record(self, event: Event) -> None:
        if self.journal:
            for unwritten in [*self.events[self._written :], event]:
                self.journal.append(unwritten)
                self._written += 1
        self.events.append(event)
        self._apply(event)

    def _apply(self, event: Event) -> None:
        if "budget" in event:
            self.search.budget = event["budget"]
        if "data" in event:
            self.data = event["data"]
        if "declare" in event:
            new = hps.declarations(event["declare"])
            self.parameters += new
            pairs = [(hps.dimension(parameter), parameter.default) for parameter in new]
            self.search.grow(self._space(), [d.position(v) for d, v in pairs if d.bins != 1])
        for trial_id, point in event.get("ask", {}).items():
            values = self.search.space.values(np.array(point))
            self.trials[trial_id] = Trial(hps.HyperParameters.of(self.parameters, values), trial_id)
        for result in event.get("end", []):
            self._finish(result)

    def _result(self, trial: Trial) -> Event:
        container = hps.HyperParameters.of(
            trial.hyperparameters.space, trial.hyperparameters.values
        )
        container.ensure_active_values()
        values = container.values
        # A parameter declared in mid-search, such as the width of a third layer, has no condition
        # to say when it is in use. It is inactive in a trial that never asked for it.
        completed = trial.status == TrialStatus.COMPLETED
        if completed and (read := getattr(trial.hyperparameters, "read", None)):
            values = {k: v for k, v in values.items() if k in read or k in self._declared_early}
        return {
            "id": trial.trial_id,
            "values": values,
            "score": trial.score if completed else None,
            "step": trial.best_step,
            "metrics": trial.metrics.get_config(),
            "message": trial.message,
        }

    def _finish(self, result: Event) -> None:
        trial, score, values = self.trials[result["id"]], result["score"], result["values"]
        trial.hyperparameters = hps.HyperParameters.of(self.parameters, values)
        trial.metrics = MetricsTracker.from_config(result["metrics"])
        trial.score, trial.best_step, trial.message = score, result["step"], result["message"]
        trial.status = TrialStatus.FAILED if score is None else TrialStatus.COMPLETED
        number, loss = int(trial.trial_id), math.nan
        if score is not None:
            loss = -score if self.header["maximise"] else score
            bisect.insort(self.ranking, (loss, number, trial))
        free = self.search.space.free
        known = self._declared_early | values.keys()
        read = tuple(column for column, d in enumerate(free) if d.name in known)
        self.search.tell(number, loss, None if len(read) == len(free) else read)
        self.ended.append(trial.trial_id)

    def _space(self) -> Space:
        return Space([hps.dimension(parameter) for parameter in self.parameters])


def _check_same(wanted: Event, stored: Event, journal: Journal | None) -> None:
    """Raise ResumeError, with the differences, unless the two headers describe one search."""
    if stored.get("format") != FORMAT:
        raise _refusal([f"its format is {stored.get('format')}, not {FORMAT}"], journal)
    settings = ["objective", "optimiser", "screen"] + ["seed"] * (wanted["seed"] is not None)
    old, new = ({name: header[name] for name in settings} for header in (stored, wanted))
    if wanted["space"]:  # else the trials declare it as they run
        old |= hps.summarise(hps.declarations(stored["space"]))
        new |= hps.summarise(hps.declarations(wanted["space"]))
    differences = [
        f"{name} was {old.get(name, 'absent')} and is now {new.get(name, 'absent')}"
        for name in old | new
        if old.get(name) != new.get(name)
    ]
    if differences:
        raise _refusal(differences, journal)


def _refusal(differences: list[str], journal: Journal | None) -> ResumeError:
    where = f" in {journal.path.parent}" if journal else ""
    return ResumeError(
        f"Cannot resume the search{where}: {'; '.join(differences)}. "
        "Undo the change, or start afresh in another folder."
    )
