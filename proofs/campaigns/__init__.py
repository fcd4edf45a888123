"""Compares the compiled specification with Bitcoin Core, then plants faults in it to see them caught."""
