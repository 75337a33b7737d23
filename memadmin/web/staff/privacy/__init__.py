"""Erasure, export and the Requests screen."""
