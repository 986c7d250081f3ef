"""Tells English from other languages, well enough to choose an encoder."""

import re
from collections.abc import Sequence

# They make up a third of English prose, and few of them are words of another language.
_FUNCTION_WORDS = re.compile(
    r"\b(?:the|of|and|to|is|in|for|on|at|by|with|from|as|about|after|not|but|if|or|very|this|that"
    r"|it|its|you|your|my|we|our|they|their|he|his|she|her|there|are|were|was|be|been|has|have|had"
    r"|does|did|can|would|should|what|which|who|how|why|when|where)\b"
)
# These are as common in Dutch or German.
_SHARED_WORDS = {"is", "in", "of", "we", "was", "had", "been", "were"}
_SAMPLE = 2000
_CHARACTERS = 1000
_LEAST_SHARE = 0.08
_SENTENCE_WORDS = 6
_MOST_FOREIGN = 0.1


def is_english(texts: Sequence[str]) -> bool:
    """Whether nine texts in ten look like English prose.

    A list of names or keywords does not. That errs on the safe side, since an encoder of many
    languages knows English too.

    Example:
        >>> is_english(["Where is my card?"]), is_english(["Wo ist meine Karte?"])
        (True, False)
    """
    sample = [text[:_CHARACTERS].lower() for text in texts[:: len(texts) // _SAMPLE + 1] if text]
    words = hits = foreign = 0
    for text in sample:
        count, found = len(re.findall(r"[^\W\d]+", text)), _FUNCTION_WORDS.findall(text)
        other_script = 2 * len(re.findall("[a-z]", text)) < sum(map(str.isalpha, text))
        foreign += other_script or (count >= _SENTENCE_WORDS and not found)
        words, hits = words + count, hits + sum(word not in _SHARED_WORDS for word in found)
    return hits >= _LEAST_SHARE * words and foreign <= _MOST_FOREIGN * len(sample)
