"""Columns that describe single people, and so stay out of a draft that the other party sees."""

import re

from protocols.schema.attribute import Attribute
from protocols.schema.profile import ColumnProfile
from protocols.tables.text import fold

_WHOSE = "(?:patient|pat|pt|person|client|customer|member|employee|mother|father|spouse|home)?s?"
_NAME = re.compile(
    _WHOSE + r"(?:(?:first|last|given|family|middle|maiden|birth|full|nick|sur|fore|f|l|vor|nach"
    r"|familien|geburts)?names?|given|initials|pr[eé]nom|nom|nombre|apellidos?|cognome"
    r"|voornaam|achternaam)\d?|name(?:first|last|given|family)"
)
_CONTACT = re.compile(_WHOSE + r"(?:address|street|stra(?:ss|ß)e|e?mail|(?:tele)?phone|mobile)\d?")
_BIRTH = re.compile(r"birth|born|dob|bday|geb(?:urt|dat|oren|oorte)|naissance|nacimiento|nascita")
_FREE_TEXT = re.compile(r"(?:notes?|comments?|remarks?|freetext|bemerkung(?:en)?|kommentar)\d?$")
_MANY = 20
_WORDS_OF_A_SENTENCE = 4


def personal_content(attribute: Attribute, profile: ColumnProfile) -> str | None:
    """What the column seems to hold, if that is personal. Its name and its texts are the signs."""
    key = re.sub(r"[\W_]", "", fold(attribute.header))
    if attribute.typed.type == "date":
        return "dates of birth" if _BIRTH.search(key) else None
    if attribute.typed.type != "category":
        return None
    if _NAME.fullmatch(key):
        return "names"
    if _CONTACT.fullmatch(key):
        return "addresses or telephone numbers"
    categories = profile.categories(with_numbers=True)
    texts = categories.rows if categories else {}
    with_digits = sum(any(map(str.isdigit, text)) for text in texts)
    if _BIRTH.search(key) and with_digits > _MANY:
        return "dates of birth"
    single = [text for text, rows in texts.items() if rows == 1]
    sentences = sum(len(text.split()) >= _WORDS_OF_A_SENTENCE for text in single)
    if (_FREE_TEXT.search(key) and single) or 2 * sentences > max(len(texts), _MANY):
        return "free text"
    # Under any header, surnames are many words, few of which are common. Codes have digits.
    listed_rows = sum(texts.get(value, 0) for value in attribute.values)
    is_scattered = len(texts) > _MANY and 2 * listed_rows < sum(texts.values())
    return "names or free text" if is_scattered and 2 * with_digits < len(texts) else None
