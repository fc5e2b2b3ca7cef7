"""`per`: one model for each group."""

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from sqlmine.model.groups import Groups

keys = st.tuples(st.sampled_from([None, "east", "north", "高"]), st.sampled_from([None, "2", "10", "-1"]))


def columns(rows):
    return [pa.array(values, pa.string()) for values in zip(*rows, strict=True)]


@given(st.lists(keys, min_size=1), st.lists(keys, min_size=1))
def test_groups_agree_with_a_dictionary(seen, asked):
    groups, group_of_row = Groups.of({"region": "VARCHAR", "store": "INTEGER"}, columns(seen), len(seen))
    order = sorted(set(seen), key=lambda key: (key[0] is None, key[0], key[1] is None, int(key[1] or 0)))
    assert group_of_row.tolist() == [order.index(key) for key in seen]
    stored = Groups.from_tables(groups.to_tables())
    assert stored.values(np.arange(len(order))) == columns(order)
    spelled = [(region and region.upper(), store and store + ".0") for region, store in asked]
    assert stored.find(columns(spelled), len(asked)).tolist() == [order.index(k) if k in order else -1 for k in asked]


def test_no_columns_make_one_group():
    groups, group_of_row = Groups.of({}, [], 3)
    stored = Groups.from_tables(groups.to_tables())
    assert len(stored) == 1 and stored.find([], 2).tolist() == [0, 0] and group_of_row.tolist() == [0, 0, 0]
