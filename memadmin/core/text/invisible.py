"""Characters that a model reads and a person cannot see."""

import re

# Controls, zero-width and direction-changing characters, fillers, variation selectors and tags.
# The CR of a CRLF and the two selectors that style an emoji are ordinary.
UNSEEN = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f"
    "\u200b-\u200f\u2028-\u202e\u2060-\u206f\u3164\ufe00-\ufe0d\ufeff\uffa0\ufff9-\ufffb"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff]|\r(?!\n|$)"
)
