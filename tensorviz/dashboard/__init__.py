"""The dashboard. `state` and `jobs` hold no widget, and each page draws from them."""
