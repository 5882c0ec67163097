"""Which columns of signal files are sensors, and at which rate."""
