"""The `Vector`, its files, and the ways to make one."""
