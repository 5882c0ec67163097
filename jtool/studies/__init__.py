"""Studies: variants × held-out tools × seeds, across devices and machines."""
