"""The screens for bad runs."""
