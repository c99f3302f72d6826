"""What the ledger keeps about history that it has lost, to a restore or to retention."""

from yourcall.model.rows import Row

RECOVERY_STATE_ID = "only"


class RecoveryState(Row, frozen=True, kw_only=True):
    """One row, which stays in memory, so that a ledger that has lost nothing pays no query."""

    table = "upkeep"
    backup_at: int | None  # set in a backup, until a server has made it safe to use
    voided_to: int | None  # meanwhile: the number of the last action that it has seen to
    restored_to: int | None  # when the backup that was last restored was taken
    doubt_until: int  # work that began before this may have run further than the ledger knows
    restored_at: int
    has_spent_keys: bool
    format_1_until: int  # the last event before the upgrade from format 1


class SpentKey(Row, frozen=True, kw_only=True):
    """The id, which is a hash, of a removed goal that had a key, or of one of its runs."""

    table = "spent_keys"
    status: str
