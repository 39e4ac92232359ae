from hypothesis import given
from hypothesis import strategies as st
from pathspec import GitIgnoreSpec

from hatstand.workspace.patterns import Patterns

PIECES = st.sampled_from(["a", "ab", "b", ".", "*", "**", "?", "[ab]", "[!a]", r"\!", r"\ ", "/"])
LINES = st.tuples(st.sampled_from(["", "!", "/"]), st.lists(PIECES, min_size=1, max_size=4))
NAMES = st.lists(st.sampled_from(["a", "b", "ab", "a.b", "!a", "a b"]), min_size=1, max_size=3)


@given(st.lists(LINES, max_size=5), NAMES, st.sampled_from(["", "/"]))
def test_ruling_lines_out_early_changes_no_answer(written, names, ending):
    lines, path = [start + "".join(rest) for start, rest in written], "/".join(names) + ending
    assert Patterns(lines).match(path) == GitIgnoreSpec.from_lines(lines).check_file(path).include


def test_a_broken_line_leaves_the_others_in_force():
    patterns = Patterns(["!", "[z-a]", "old\\", ".env"])
    assert (patterns.match("app/.env"), patterns.match("old")) == (True, None)
