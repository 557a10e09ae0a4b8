"""The terms under which a text is indexed. Any part of a text has only terms that the whole has too."""

import re
from array import array
from binascii import crc_hqx
from itertools import repeat

# The bytes around each gap between words, and around each letter of the alphabets that take two bytes a letter.
_JOINTS = rb"(?s)[ ._(/\xc2-\xdf](?<=[^\0- ].)(?<=(?=(.{8})).{4})"


def trigrams(data: bytes) -> str:
    """Every three bytes in a row, as six hex digits."""
    spread = bytearray(3 * max(0, len(data) - 2))
    for offset in range(3):
        spread[offset::3] = data[offset : offset + len(spread) // 3]
    return spread.hex(" ", 3)


def joints(data: bytes) -> str:
    """Longer stretches, hashed to four hex digits. Most passages have all the trigrams of a phrase of common words."""
    return array("H", map(crc_hqx, re.findall(_JOINTS, data), repeat(0))).tobytes().hex(" ", 2)
