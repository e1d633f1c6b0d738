"""The `Vector`, its file, and other tools' formats."""
