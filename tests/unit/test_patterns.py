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
    plain = GitIgnoreSpec.from_lines(lines, backend="simple")
    assert Patterns(lines).match(path) == plain.check_file(path).include


def test_a_broken_line_leaves_the_others_in_force():
    patterns = Patterns(["!", "[z-a]", "old\\", ".env"])
    assert (patterns.match("app/.env"), patterns.match("old")) == (True, None)


def test_a_pattern_of_many_stars_gets_its_answer():
    patterns = Patterns(["*a" * 30 + "*b"])
    assert patterns.match("b/" + "a" * 200) is None
    assert patterns.match("a" * 200 + "b")


def test_a_name_that_is_not_utf_8_is_matched():
    assert Patterns(["*.log"]).match("caf\udce9.log")
