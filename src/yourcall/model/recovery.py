"""What the server keeps about history that it has lost, to a restore or to retention."""

from yourcall.model.rows import Row

RECOVERY_STATE_ID = "only"


class RecoveryState(Row, frozen=True, kw_only=True):
    """One cached row, so that a server that has lost nothing needs no query."""

    table = "upkeep"
    backup_at: int | None  # set in a backup, until a server has voided its approvals
    voided_to: int | None  # progress of that pass: the number of the last action handled
    restored_to: int | None  # when the backup that was last restored was taken
    doubt_until: int  # work that began before this may have run further than the ledger knows
    restored_at: int
    has_spent_keys: bool
    format_1_until: int  # the last event before the upgrade from format 1


class SpentKey(Row, frozen=True, kw_only=True):
    """The id, which is a hash, of a removed goal that had a key, or of one of its runs."""

    table = "spent_keys"
    status: str
