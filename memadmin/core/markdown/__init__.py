"""Reading and editing Markdown pages."""
