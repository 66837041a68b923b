"""The machine and the host libraries: compiling, threads, memory, messages."""
