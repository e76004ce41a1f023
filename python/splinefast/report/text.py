"""Users' text, which stays text wherever it is written."""

from __future__ import annotations

import html
import sys
import unicodedata
from typing import Any


def _greek(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")  # as Unicode spells it
    return "\\" + (name.title() if letter.isupper() else name.lower())


# These have no escape in text that every renderer knows, so they are set as symbols.
_LATEX_SYMBOLS = {"\\": r"\backslash", "^": r"\wedge", "~": r"\sim", "<": "<", ">": ">", "|": "|"}
_LATEX_SYMBOLS |= {"µ": r"\mu", "²": "^2", "³": "^3", "×": r"\times", "±": r"\pm", "°": r"^\circ"}
_LATEX_SYMBOLS |= {"≤": r"\le", "≥": r"\ge", "−": "-", "Α": "A", "Β": "B", "ο": "o"}
_LATEX_SYMBOLS |= {letter: _greek(letter) for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"}
_LATEX_SPECIALS = "#$%&_{}"
# A spreadsheet runs a cell that starts with one of these.
_FORMULA_STARTS = tuple("=+-@\t\r")


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that it stays on one line."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def for_console(text: str) -> str:
    """With escapes for what the standard output cannot encode."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def for_html(text: str) -> str:
    # A notebook typesets what lies between delimiters, unless they are in separate elements.
    return html.escape(text).replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")


def for_latex(text: str, symbol: str = "${}$", special: str = "\\{}") -> str:
    """For pdflatex, which has accented Latin letters but no other script.

    `symbol` and `special` are the forms of a mathematical symbol and of a special character.
    """

    def written(letter: str) -> str:
        if letter in _LATEX_SYMBOLS:
            return symbol.format(_LATEX_SYMBOLS[letter])
        if letter in _LATEX_SPECIALS:
            return special.format(letter)
        is_latin = unicodedata.normalize("NFD", letter)[0].isascii() and letter < "ƀ"
        return letter if is_latin or letter in "ßæÆøØœŒłŁ£€" else f"[U+{ord(letter):04X}]"

    return "".join(map(written, printable(text)))


def for_spreadsheet(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
