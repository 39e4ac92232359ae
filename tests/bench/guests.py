"""Lists and search under a guest's token beside the owner's, and the statement."""

from tests.bench.measure import median, row, timed_row
from tests.support.client import Client
from tests.support.clients import Invited, edit_by_hand

MONTH, SESSIONS_A_MONTH = "2020-01", 1000


def run(server):
    manifest = server.manifest
    profiles = [Client(server, name) for name in [*manifest["profiles"]][1:3]]
    for profile in profiles:
        profile.folder, profile.client = server.home / "profiles" / profile.name, "acme"
        edit_by_hand(profile, client="acme")
    owner, guest = profiles[0], Invited(profiles[0], "view")
    session = owner.get("/sessions", scope="client")["sessions"][0]["id"]
    requests = {
        "Profile switch": lambda api: api.post("/profile/switch", name=owner.name),
        "Session list": lambda api: api.get("/sessions"),
        "Messages of a session": lambda api: api.messages(session),
        "Inbox": lambda api: api.get("/inbox"),
        "Search, rare word": lambda api: api.get("/search", q=manifest["rare_word"]),
        "Search, common word": lambda api: api.get("/search", q=manifest["common_word"]),
    }
    for what, request in requests.items():
        owners, guests = (median(lambda a=api, r=request: r(a)) for api in (owner, guest))
        row(f"{what}: owner, guest", f"{owners:.1f} and {guests:.1f} ms")

    count = spend(server, owner.name)
    for kind in ("json", "csv", "html"):
        path = f"/clients/acme/statement?month={MONTH}&format={kind}"
        took = median(lambda path=path: guest.request("GET", path).raise_for_status(), 5)
        timed_row(f"Statement of {count:,} sessions, as {kind.upper()}", took)


def spend(server, name):
    """Imported history has no usage, so a busy month is written straight into its table."""
    with server.database() as db:
        return db.execute(
            "INSERT OR REPLACE INTO usage (profile_id, day, session_id, model, input_tokens,"
            " output_tokens, cost, unpriced_requests, requests)"
            " SELECT profile_id, printf('%s-%02d', ?, rowid % 28 + 1), id, 'fake-small', 90000,"
            " 4000, 0.33, 0, 12 FROM sessions"
            " WHERE profile_id = (SELECT id FROM profiles WHERE name = ?) LIMIT ?",
            (MONTH, name, SESSIONS_A_MONTH),
        ).rowcount
