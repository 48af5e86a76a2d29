"""The only code that touches a tensor's entries."""
