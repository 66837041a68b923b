"""When and where each batch is trained: on threads (Hogwild, blocks or synchronous), or on a cluster. Arrays only.

A run is cut into steps, between which it can be measured and saved. `timetable.py` explains parts, blocks and sweeps.
"""
