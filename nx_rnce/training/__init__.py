"""Row arithmetic, objectives and schedules. Arrays only."""
