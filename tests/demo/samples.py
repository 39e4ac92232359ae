"""Fills a server with sample data, by using it."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

from tests.demo.script import MODEL, PROJECT
from tests.support.server import add_profile
from tests.support.waiting import until

HUES = {"default": 255, "acme-dev": 275, "acme-review": 330, "globex": 45, "home": 150}
CLIENTS = {"acme-dev": "acme", "acme-review": "acme", "globex": "globex"}
CHATS = {
    "acme-dev": [
        "Stand-up update",
        "Why the nightly export is slow",
        "Release notes for 2.4",
        "Index for the refunds report",
        "On-call handover",
        "Retry rules for webhooks",
        "Upgrade plan for the database",
    ],
    "home": ["Meals for the week", "Train route to Lisbon", "When to prune the apple tree"],
    "acme-review": ["Checklist for reviews", "Risks in the tax change"],
    "globex": ["Status report for the quarter", "Questions about the contract", "Budget forecast"],
}
# Each of acme's tasks, and the step that it is put in. Agents carry it on from Plan.
TASKS = {
    "Send reminders for overdue invoices": "Backlog",
    "Export invoices as CSV": "Backlog",
    "Support a second tax rate": "Backlog",
    "Document how totals are rounded": "Plan",
    "Reject negative quantities": "Plan",
    "Show the currency on totals": "Done",
}
GLOBEX_TASKS = {"Move the archive to cold storage": "Backlog", "Quote prices in euros": "Plan"}


def fill(server, provider):
    """Returns an API client for each profile, by name."""
    people = {name: _profile(server, provider, name) for name in HUES}
    work, globex = people["acme-dev"], people["globex"]
    for person in (work, globex):
        _repository(person.workspace)
    with ThreadPoolExecutor(8) as pool:
        chats = [(people[name], title) for name, titles in CHATS.items() for title in titles]
        list(pool.map(lambda chat: _chat(*chat), chats))
    _spread_over_days(server)
    work.post(
        "/schedules",
        name="Morning briefing",
        prompt="Sum up what changed in this folder since yesterday.",
        timing={"kind": "cron", "expr": "0 8 * * 1-5"},
    )
    _board(people)
    globex.send(globex.new_session(title="Room for the archive"), "How much disk space is this?")
    work.fix = work.new_session(title="Fix the invoice rounding")
    run = work.send(work.fix, "Fix the failing test in this folder.")

    def approved_to_the_end():
        for item in work.inbox(work.fix, "approval"):
            work.post(f"/approvals/{item['id']}", decision="allow")
        return work.get(f"/runs/{run}")["ended_at"]

    until(approved_to_the_end)
    return people


def _profile(server, provider, name):
    config = {
        "model": {"default": MODEL, "provider": "custom", "base_url": provider.base_url(name)},
        "prices": {MODEL: {"input": 3, "output": 15}},
        "hue": HUES[name],
        "tool_approval": "auto" if name == "acme-dev" else "ask",
        "client": CLIENTS.get(name),
    }
    files = {
        "SOUL.md": f"You are the assistant of the {name} profile. Be brief and exact.\n",
        "memories/USER.md": "Prefers short answers with the figures first.\n",
        "skills/status-report/SKILL.md": "---\nname: status-report\n"
        "description: Write a one-page status report.\n---\n\nLead with what changed.\n",
    }
    return add_profile(server, provider, name, config, files=files)


def _repository(folder):
    for name, text in PROJECT.items():
        (folder / name).write_text(text)
    git = ["git", "-c", "user.name=Demo", "-c", "user.email=demo@example.com"]
    for command in ("init -b main", "add .", "commit --no-gpg-sign -m Begin"):
        subprocess.run([*git, *command.split()], cwd=folder, check=True, capture_output=True)


def _chat(person, title):
    person.ask(person.new_session(title=title), title)


def _spread_over_days(server):
    with server.database() as db:
        db.execute("UPDATE sessions SET updated_at = updated_at - rowid / 3 * 86400")
        db.execute(
            "UPDATE usage SET day = date(day, -(SELECT rowid / 3 FROM sessions"
            " WHERE id = session_id) || ' days')"
        )


def _board(people):
    """One workflow, with its roles filled for each client."""
    work, globex = people["acme-dev"], people["globex"]
    roles = {"Planner": "acme-review", "Builder": "acme-dev", "Reviewer": "acme-review"}
    work.board = board = work.post("/workflow-templates/plan-build-review", roles=roles)
    for role in board["mappings"]:
        path = f"/workflows/{board['id']}/mappings"
        work.post(path, reference=role["reference"], profile=globex.name)
    steps = {step["name"]: step["id"] for step in board["steps"]}
    for person, tasks in ((work, TASKS), (globex, GLOBEX_TASKS)):
        for title, step in tasks.items():
            fields = {"workflow_id": board["id"], "repository": str(person.workspace)}
            task = person.post("/tasks", title=title, **fields)
            person.post(f"/tasks/{task['id']}/move", step_id=steps[step])
