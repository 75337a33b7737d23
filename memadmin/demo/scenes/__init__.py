"""The sample data, by topic. `demo.build` runs the scenes in the order of time."""
