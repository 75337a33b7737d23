"""Pure rules and text handling: no Django, no clock, no I/O."""
