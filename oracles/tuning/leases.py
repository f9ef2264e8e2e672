"""Which tuner is running which trial, and when to stop waiting for it."""

from time import monotonic

# By default a tuner is given up after a silence of this many times the slowest trial so far. The
# least wait allows for pauses between quick trials, and the first for loading data and tracing.
SLOWDOWN = 3.0
LEAST_SECONDS, FIRST_SECONDS = 10.0, 600.0


class Leases:
    """KerasTuner's workers send no heartbeat, so only silence shows that one has died.

    Args:
        seconds: how long a tuner may be silent, in place of the default.
    """

    def __init__(self, seconds: float | None) -> None:
        self._seconds = seconds
        self._slowest_trial: float | None = None
        self._last_heard: dict[str, float] = {}
        self.held: dict[str, list[str]] = {}  # the IDs of each tuner's trials

    def renew(self, tuner_id: str) -> None:
        self._last_heard[tuner_id] = monotonic()

    def dismiss(self, tuner_id: str) -> None:
        self._last_heard.pop(tuner_id, None)

    def responsive_tuners(self) -> set[str]:
        since = monotonic() - self._allowed_silence()
        return {tuner_id for tuner_id, heard in list(self._last_heard.items()) if heard > since}

    def holders(self, trial_id: str) -> set[str]:
        return {tuner_id for tuner_id, held in self.held.items() if trial_id in held}

    def release(self, trial_id: str) -> None:
        """Take an ended trial from its holders. The last to take it counts as its runner."""
        holders = self.holders(trial_id)
        if heard := holders & self._last_heard.keys():
            runner = max(heard, key=self._last_heard.__getitem__)
            seconds = monotonic() - self._last_heard[runner]
            self._slowest_trial = max(self._slowest_trial or 0.0, seconds)
            self.renew(runner)
        for tuner_id in holders:
            self.held[tuner_id].remove(trial_id)
            if not self.held[tuner_id]:
                del self.held[tuner_id]

    def _allowed_silence(self) -> float:
        if self._seconds is not None:
            return self._seconds
        if self._slowest_trial is None:
            return FIRST_SECONDS
        return max(LEAST_SECONDS, SLOWDOWN * self._slowest_trial)
