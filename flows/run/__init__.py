"""What a run is asked to do, its state, the run queue, and its summary."""
