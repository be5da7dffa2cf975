"""What can be done with studies: one protocol, on a database and over HTTP."""
