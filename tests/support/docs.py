import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def examples(page, language):
    """The fenced blocks of one language on a page of the docs, for a test to run."""
    fence = rf"^```{language}\n(.*?)^```$"
    return re.findall(fence, (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
