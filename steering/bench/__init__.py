"""Every benchmark. `steering bench` runs them."""
