"""An autoencoder is stored as a network with an output for each row of its first layer's weights."""

from sqlmine.forms.network import tables as network

TABLES = network.TABLES
