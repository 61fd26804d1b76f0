retention_time: 0
