"""What is kept on disk, in SQL that both SQLite and PostgreSQL accept."""
