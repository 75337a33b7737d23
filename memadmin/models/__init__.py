"""Fields and constraints, a file for a topic. Import a model from its own file."""

from memadmin.discovery import modules_in

modules_in(__name__)
