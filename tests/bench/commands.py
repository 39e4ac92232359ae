"""The command line, on small and large inputs."""

from tests.bench.measure import median, row
from tests.bench.scenes import CODE
from tests.support.server import add_profile


def run(server):
    def took(*arguments, piped=""):
        return f"{median(lambda: server.run(*arguments, input=piped, check=True), 2):,.0f} ms"

    def both(what, small, large):
        row(f"`hatstand {what}", f"{small} and {large}")

    for name in ("--help", "token"):
        row(f"`hatstand {name}`", took(name))
    name = add_profile(server, server.provider).name
    ask = ("ask", "-p", name)
    answers = (took(*ask, f"[tokens={count}]") for count in (20, 20_000))
    both("ask`, for 20 and 20,000 words", *answers)
    questions = (took(*ask, "[say=Read]", piped=CODE * lines) for lines in (16, 6400))
    both("ask`, with 1 and 400 kB piped in", *questions)
    sessions = (server.manifest[each] for each in ("typical_id", "long_id"))
    both(
        "export session`, 20 and 2,000 messages", *(took("export", "session", s) for s in sessions)
    )
    row("`hatstand doctor --connect`", took("doctor", "--connect", name))
    names = [add_profile(server, server.provider).name for _ in range(200)]
    both("doctor`, for 1 and 200 profiles", took("doctor", name), took("doctor", *names))
