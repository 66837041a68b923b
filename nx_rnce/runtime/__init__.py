"""The machine: compiling, threads, memory and the progress bar."""
