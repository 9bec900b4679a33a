"""Users' own tables in CSV and Parquet."""
