"""The database that says what exists: its tables, accounts, audit trail and backups."""
