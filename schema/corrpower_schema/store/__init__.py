"""Every query. Each function runs inside a transaction that its caller opens."""
