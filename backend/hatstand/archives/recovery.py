"""What a server takes up as it starts: the work that a crash or a restore left."""

from hatstand.archives.erasure import eraser
from hatstand.archives.relocation import claim_worktrees
from hatstand.services import Services
from hatstand.storage import scratch


def recover(services: Services) -> None:
    claim_worktrees(services.db.read())
    scratch.sweep(services.home)
    eraser(services).carry_on()
