"""Is a vector what it claims to be? Geometry, detection, controls and the verdict."""
