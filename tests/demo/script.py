"""What the demo's model says. A scene is (words in the request, tool calls, answer)."""

MODEL = "scripted-demo"

PROJECT = {
    "README.md": "# Billing\n\nInvoice totals.\n",
    ".gitignore": "__pycache__/\n",
    "invoice.py": """from decimal import ROUND_HALF_UP, Decimal

CENT = Decimal("0.01")


def total(lines, tax_rate):
    net = sum(price * count for price, count in lines)
    gross = net * (1 + tax_rate)
    return gross.quantize(CENT)
""",
    "test_invoice.py": """from decimal import Decimal
from unittest import TestCase

from invoice import total


class Totals(TestCase):
    def test_half_a_cent_rounds_up(self):
        self.assertEqual(total([(Decimal("2.50"), 1)], Decimal("0.05")), Decimal("2.63"))
""",
}

ROUNDING = {
    "path": "invoice.py",
    "old_text": "gross.quantize(CENT)",
    "new_text": "gross.quantize(CENT, rounding=ROUND_HALF_UP)",
}
RUN_TESTS = ("shell", {"command": "python3 -m unittest"})
FIXED = """The test passes now. `quantize` rounds half to even unless told otherwise, so half a \
cent went down as often as up.

| Exact total | Before | After |
|---|---:|---:|
| 2.625 | 2.62 | **2.63** |
| 2.635 | 2.64 | 2.64 |

Credit notes should round the same way, so one helper would serve both:

```python
def to_cents(amount: Decimal) -> Decimal:
    return amount.quantize(CENT, rounding=ROUND_HALF_UP)
```"""


def done(summary, handoff):
    return ("step_complete", {"summary": summary, "handoff": handoff})


SCENES = [
    (
        "failing test",
        [("read_file", {"path": "invoice.py"}), ("edit_file", ROUNDING), RUN_TESTS],
        FIXED,
    ),
    (
        "Plan the task",
        [done("Planned.", "Write it down in NOTES.md.")],
        "The plan is with the builder.",
    ),
    (
        "Build the task",
        [
            ("write_file", {"path": "NOTES.md", "content": "# Notes\n"}),
            done("Built.", "Added NOTES.md."),
        ],
        "Built, and handed over for review.",
    ),
    ("Review the work", [done("Reviewed.", "Nothing is left to fix.")], "It does what was asked."),
    ("disk space", [("shell", {"command": "du -sh . && df -h ."})], "That is the space in use."),
]
OTHERWISE = """I am the demo's **scripted model**, so I only know a few lines. Try *“How much disk \
space is this?”* to see an approval, or move a task on the board.

For real answers, run `scripts/start` and connect a provider."""
