"""The `mining` schema: where models are stored, and how names lead to versions."""
