"""How text is cut into words, the same way for the index, for a query and for a highlight."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

# Thai, Lao, Burmese, Khmer, kana, Chinese and Hangul: each character counts as a word.
# Left for `re` to compile on first use, since that takes milliseconds.
UNSPACED = (
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff"
    "\uac00-\ud7a3\uf900-\ufaff\U00020000-\U000323af]"
)
HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
HAS_HUMP = re.compile(r"[A-Z](?:(?<=[a-z0-9].)|(?<=[A-Z].)[a-z])")
IDENTIFIER = re.compile(r"[A-Za-z0-9]{3,80}")
LONG_RUN = re.compile(r"([^\w\x00-\x7f]{30})[^\w\x00-\x7f]+")  # Of marks, or of other symbols.
STROKED = {"\u00f8": "o", "\u0142": "l", "\u0111": "d", "\u0131": "i"}
END_OF_CYRILLIC = "\u0530"
MOST_PHRASES = 16
SNIPPET_LENGTH, SNIPPET_LEAD = 160, 36
# A passage takes a few milliseconds to index. The overlap holds the longest query.
PASSAGE_LENGTH, PASSAGE_OVERLAP = 20_000, 2200
WORD_END = re.compile(r"[\s!-/:-@]")
LONGEST_WORD = 200


class _Folding(dict[int, str]):
    """One character for each character, so that a match has the same offsets in the original."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        is_mark = unicodedata.category(character)[0] == "M"
        if not (character.isalnum() or (is_mark and re.match(UNSPACED, character))):
            # The vowel signs of Indic scripts are marks too, but emoji selectors are not letters.
            return self.setdefault(code, character if is_mark and 0x900 <= code < 0xE00 else " ")
        base = unicodedata.normalize("NFKD", character)[0]
        if base >= END_OF_CYRILLIC:  # Beyond it, an accent makes another letter.
            base = unicodedata.normalize("NFKC", character)[0]
        base = base.casefold()[0]
        return self.setdefault(code, STROKED.get(base, base) if base.isalnum() or is_mark else " ")


class _Splitting(dict[int, str]):
    """Folds, and sets each character of a script without spaces apart, in one pass."""

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, re.sub(UNSPACED, r" \g<0> ", _FOLDING[code]))


_FOLDING, _SPLITTING = _Folding(), _Splitting()
_ASCII = "".join(_FOLDING[code] for code in range(128)).encode().ljust(256)


def _translated(text: str, table: dict[int, str]) -> str:
    """Bytes translate many times faster."""
    return text.encode().translate(_ASCII).decode() if text.isascii() else text.translate(table)


def _composed(text: str) -> str:
    """Normalising takes quadratic time on a long run of combining marks, so those are cut."""
    return text if text.isascii() else unicodedata.normalize("NFC", LONG_RUN.sub(r"\1 ", text))


def _plain(text: str) -> str:
    return _composed(text).replace("\u00df", "ss")


def passages(text: str) -> list[str]:
    """A long text in overlapping pieces, which begin between words."""
    starts = [0]
    for start in range(PASSAGE_LENGTH, len(text) - PASSAGE_OVERLAP, PASSAGE_LENGTH):
        gap = WORD_END.search(text, start, start + LONGEST_WORD)
        starts.append(gap.end() if gap else start)
    return [
        text[start : start + PASSAGE_LENGTH + PASSAGE_OVERLAP + LONGEST_WORD] for start in starts
    ]


def split(text: str) -> str:
    """Lower-case words without accents or punctuation, between spaces."""
    return _translated(_plain(text), _SPLITTING)


def indexed(text: str) -> str:
    """The words of `text`, then the pieces of each camelCase name in it."""
    if not HAS_HUMP.search(text):
        return split(text)
    names = filter(HAS_HUMP.search, dict.fromkeys(IDENTIFIER.findall(text)))
    return split(" ".join([text, *(HUMP.sub(" ", name) for name in names)]))


@dataclass(frozen=True)
class Query:
    """Each term must match by one of its spellings: a run of words whose last is a prefix."""

    terms: tuple[tuple[tuple[str, ...], ...], ...]

    @classmethod
    def parse(cls, text: str) -> "Query":
        terms = []
        for typed in re.findall(r'"[^"]+"|\S+', text):
            spellings = (tuple(split(form).split()) for form in (typed, HUMP.sub(" ", typed)))
            if term := tuple(dict.fromkeys(filter(None, spellings))):
                terms.append(term)
        return cls(tuple(dict.fromkeys(terms))[:MOST_PHRASES])

    def matches(self, words: str) -> bool:
        """What the index would answer for this text, which `indexed` has prepared."""
        words = f" {' '.join(words.split()) if self._has_phrase else words}"
        return all(any(map(words.__contains__, term)) for term in self._beginnings)

    def snippet(self, text: str) -> tuple[str, list[list[int]]]:
        """One line around the first match, and the matches in it as UTF-16 offsets."""
        pieces = passages(text)
        for text in map(_composed, pieces):
            if spans := self._spans(text, most=1):
                first = spans[0][0]
                break
        else:
            text, first = _composed(pieces[0]), 0
        start = max(0, first - SNIPPET_LEAD)
        if start and (space := text.find(" ", start, first)) >= 0:
            start = space + 1
        end = start + SNIPPET_LENGTH
        line = " ".join(text[start:end].split())
        line = ("…" if start else "") + line + ("…" if end < len(text) else "")
        return line, [[_utf16_length(line[:at]) for at in span] for span in self._spans(line)]

    def _spans(self, text: str, most: int = 20) -> list[tuple[int, int]]:
        folded = _translated(text, _FOLDING)
        spans = []
        for match in self._pattern.finditer(folded):
            at = match.start()
            if (
                at == 0
                or folded[at - 1] == " "
                or re.search(UNSPACED, folded[at - 1 : at + 1])
                or HUMP.match(text, at)
            ):
                spans.append(match.span())
                if len(spans) == most:
                    break
        return spans

    @cached_property
    def _beginnings(self) -> list[list[str]]:
        return [[f" {' '.join(run)}" for run in term] for term in self.terms]

    @cached_property
    def _has_phrase(self) -> bool:
        return any(len(run) > 1 for term in self.terms for run in term)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        runs = sorted(
            (run for term in self.terms for run in term), key=lambda run: -len("".join(run))
        )
        # A sharp s is indexed as "ss", but folds to one "s" here to keep the offsets.
        return re.compile("|".join(" *".join(run).replace("ss", "ss?") for run in runs))


def _utf16_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2
