"""An isolation forest: its trees, and the fences that tell how far a number lies beyond what they saw."""
