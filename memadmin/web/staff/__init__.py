"""The staff dashboard, a package for each screen."""
