"""Unicode normalisation of labels and file names."""

import unicodedata


def composed(text: str) -> str:
    """macOS and some keyboards write an accent as a character of its own, which looks the same."""
    return unicodedata.normalize("NFC", text)


def folded(text: str) -> str:
    """As Windows and macOS compare the names of files."""
    return composed(text).casefold()


def spreadsheet_text(text: str) -> str:
    """For a CSV file. A spreadsheet would run some texts as formulas."""
    return f"'{text}" if text.lstrip(" ").startswith(tuple("=+-@\t\r")) else text
