"""How a recurrent network is stored, beside the tables of its dense layers."""

import pyarrow as pa

from sqlmine.forms.network import tables as network
from sqlmine.forms.stored import Table

# The sequence is the model's numbers from `first_number` on, in `lists` equal parts.
SEQUENCES = Table("network_sequences", dict.fromkeys(["first_number", "lists"], pa.int32()), keys=0)
# Reset, update and candidate, then the biases that the candidate adds to the state's part before the reset applies.
GATES = Table("network_gates", {"gate": pa.int32(), "biases": pa.list_(pa.float32())})
# Each of the three gates has an input for each channel, then for each unit of the state.
GATE_WEIGHTS = Table(
    "network_gate_weights", {"gate": pa.int32(), "input": pa.int32(), "weights": pa.list_(pa.float32())}, keys=2
)

TABLES = (*network.TABLES, network.CHANNELS, SEQUENCES, GATES, GATE_WEIGHTS)
