"""Keeps one agent from filling the disk."""

import math
import shutil
import time

from yourcall.model.clock import DAY, Clock, millis
from yourcall.model.commands import Command
from yourcall.model.errors import RateLimited, Unavailable
from yourcall.settings.server import Settings

_MIB = 2**20
_DAY = millis(DAY)
_BYTES_A_CALL = 1024  # for its rows and events
_RESERVE = 200 * _MIB
# An agent can always report on what it has begun, and stop.
_ALWAYS_TAKEN = {
    *("finish_action", "renew_leases", "leave_goal", "control_goal", "spend", "redeem_secret"),
    *("release_job", "renew_worker", "retire_worker", "forget_call"),
    *("report_host_call", "settle_host_calls", "close_host_session"),
}


class StorageQuota:
    """Counts what agents send to this server. Each may send a day's allowance at once."""

    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._settings = settings
        self._clock = clock
        self._allowance = settings.agent_mib_per_day * _MIB
        self._booked_until: dict[str, float] = {}  # by agent: when all that it sent is paid off
        self._looked_at = -math.inf
        self._has_space = True

    def charge(self, agent_id: str, command: Command, size: int) -> None:
        if command.method == "GET":
            return
        now = self._clock.now()
        booked = max(now, self._booked_until.get(agent_id, 0))
        booked += _DAY * (size + _BYTES_A_CALL) / self._allowance
        # These commands have a separate allowance, so that they cannot be used to evade the quota.
        is_report = command.name in _ALWAYS_TAKEN
        if (over := booked - now - _DAY * (2 if is_report else 1)) > 0:
            raise RateLimited(
                f"An agent may send {self._settings.agent_mib_per_day:g} MiB a day "
                "(`agent_mib_per_day`).",
                retry_after=math.ceil(over / 1000),
            )
        if not is_report:
            self._require_space()
        self._booked_until[agent_id] = booked

    def _require_space(self) -> None:
        if not self._settings.database_url and time.monotonic() > self._looked_at + 1:
            self._looked_at = time.monotonic()
            try:
                self._has_space = shutil.disk_usage(self._settings.home).free > _RESERVE
            except OSError:  # the store says what has become of its folder
                self._has_space = True
        if not self._has_space:
            raise Unavailable(
                f"The server's disk has less than {_RESERVE // _MIB} MiB free, which is kept for "
                "people's decisions and for reports. Nothing new is taken until there is more."
            )
