"""The work behind `headwater install`: uv resolves and installs, and this package locks and checks."""
