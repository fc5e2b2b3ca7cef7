"""k nearest neighbours: the kept rows that are nearest to a row vote on its target."""
