"""The Rules screen: proposals, playbooks and their history."""
