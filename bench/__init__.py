"""The benchmark. `bench/run` starts `main`, which runs the modules of `tables`."""
