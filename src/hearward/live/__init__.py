"""Audio as it happens: its sources, and the outputs that only make sense live."""
