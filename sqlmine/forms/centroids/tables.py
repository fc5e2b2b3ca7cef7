"""Centroids need only the tables that all clusters have."""

from sqlmine.forms.space_tables import SEGMENT_TABLES

TABLES = SEGMENT_TABLES
