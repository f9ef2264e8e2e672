"""Who is running which trial, and when to stop waiting for them."""

from time import monotonic

#: Without a `lease`, a trial is overdue after this multiple of the slowest one so far,
SLOWDOWN = 3.0
#: but never sooner than this many seconds, and after this many while no trial has ended.
SHORTEST, UNKNOWN = 10.0, 600.0


class Leases:
    """KerasTuner's workers send no heartbeat, so only silence shows that one has died."""

    def __init__(self, lease: float | None) -> None:
        self._lease = lease
        self._slowest: float | None = None
        self._heard: dict[str, float] = {}
        #: The trials that each tuner holds.
        self.held: dict[str, list[str]] = {}

    def hear(self, tuner_id: str) -> None:
        self._heard[tuner_id] = monotonic()

    def dismiss(self, tuner_id: str) -> None:
        self._heard.pop(tuner_id, None)

    def alive(self) -> set[str]:
        usual = UNKNOWN if self._slowest is None else max(SHORTEST, SLOWDOWN * self._slowest)
        since = monotonic() - (usual if self._lease is None else self._lease)
        return {tuner_id for tuner_id, heard in list(self._heard.items()) if heard > since}

    def holders(self, trial_id: str) -> set[str]:
        return {tuner_id for tuner_id, held in self.held.items() if trial_id in held}

    def release(self, trial_id: str) -> None:
        holders = self.holders(trial_id)
        if latest := max(holders & self._heard.keys(), key=self._heard.__getitem__, default=None):
            self._slowest = max(self._slowest or 0.0, monotonic() - self._heard[latest])
            self.hear(latest)
        for tuner_id in holders:
            self.held[tuner_id].remove(trial_id)
            if not self.held[tuner_id]:
                del self.held[tuner_id]
