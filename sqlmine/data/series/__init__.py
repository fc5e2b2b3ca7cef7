"""Series: their calendars, and their values on an even grid."""
