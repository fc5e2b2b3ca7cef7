"""The local outlier factor: how much sparser the rows are around a row than around its neighbours."""
