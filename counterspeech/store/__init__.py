"""annotations.db: its schema, its migrations, and one module for each subject."""
