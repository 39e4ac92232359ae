"""What checkpoints cover, and for how long. docs/undo.md states these."""

from hatstand.errors import Conflict

MIB, DAY = 2**20, 86_400

FILE_BYTES = 10 * MIB
FOLDER_FILES, FOLDER_BYTES = 100_000, 1024 * MIB
CHANGED_FILES, CHANGED_BYTES = 5000, 256 * MIB  # By one tool call.
IGNORED_FILES = 1000  # So many are checked for a change, though none is kept.
PROFILE_BYTES = 2048 * MIB
KEPT_DAYS = 30
MIRROR_DAYS = 7
LISTING_SECONDS = 15


class FolderTooLarge(Conflict):
    def __init__(self) -> None:
        super().__init__(
            f"The folder is too large for checkpoints: over {FOLDER_FILES:,} files, "
            f"{FOLDER_BYTES // MIB:,} MiB, or {LISTING_SECONDS} seconds to list. "
            "Work in a smaller one, or name its bulk in a .gitignore."
        )


class ChangeTooLarge(Conflict):
    def __init__(self) -> None:
        super().__init__(
            f"More than {CHANGED_FILES:,} files or {CHANGED_BYTES // MIB} MiB changed at once, "
            "which is too much to keep."
        )
