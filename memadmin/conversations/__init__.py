"""Takes whole conversations from agents, and has a language model read them for lasting facts."""
