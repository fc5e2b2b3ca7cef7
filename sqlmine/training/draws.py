"""A structure's holdout. Each row draws a number from its key or its values, and is held out if that is low enough.

So no row ever changes sides, whatever is added, deleted or reordered.
"""

DRAW, DRAWS = "sqlmine_draw", 2**52  # the column, and how many numbers there are
REPEAT_STEP = round(DRAWS * (5**0.5 - 1) / 2)  # spreads the draws of equal rows evenly
