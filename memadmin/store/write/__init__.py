"""The write policy: validate, apply the guards, store the outcome. `pipeline` runs the steps."""
