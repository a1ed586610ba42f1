"""The per-row and per-node work of model trees, as stages for any device."""
