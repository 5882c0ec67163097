"""File formats, data set layouts, labels, the feature cache and the simulator."""
