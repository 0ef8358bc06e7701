"""The benchmark. `bench/run` starts `compare`."""
