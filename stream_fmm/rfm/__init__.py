"""The receive feedback model: its `layers`, the `classifier` that keeps them fresh, and the `detector` on top."""
