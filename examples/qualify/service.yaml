# The settings that go into operation. `evidence qualify` adds what it measures.
listen: 0.0.0.0:8080
