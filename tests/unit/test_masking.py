from hypothesis import given
from hypothesis import strategies as st

from hatstand.profiles.profile import mask
from hatstand.runs.masking import settled_length

SECRETS = ("abcabd-long", "bcd-other")
PIECES = st.lists(st.sampled_from([*SECRETS, "a", "ab", "abc", "bcd", "d-", " ", "x"]))


@given(PIECES.map("".join), st.lists(st.integers(1, 12), min_size=1))
def test_a_streamed_text_is_masked_like_the_whole_however_it_is_split(text, sizes):
    shown, held, rest = "", "", text
    for size in sizes:
        held, rest = held + rest[:size], rest[size:]
        cut = settled_length(held, SECRETS)
        shown, held = shown + mask(held[:cut], SECRETS), held[cut:]
    assert shown + mask(held + rest, SECRETS) == mask(text, SECRETS)


def test_text_that_cannot_begin_a_key_is_not_held_back():
    assert settled_length("plain words", SECRETS) == len("plain words")
