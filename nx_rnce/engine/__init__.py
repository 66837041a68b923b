"""One trainer for every method: samplers, objectives, schedules, and the job that joins them."""
