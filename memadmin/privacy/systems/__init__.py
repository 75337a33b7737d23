"""Other systems that hold copies: registering them, telling them of an erasure, and waiting for their word."""
