"""The tables, the database and every query. A query runs in a transaction that its caller opens."""
