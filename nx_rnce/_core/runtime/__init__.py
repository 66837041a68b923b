"""The machine and other libraries: compilation, threads, memory, files and messages."""
