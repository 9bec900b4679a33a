"""What a replica can make again from stored files: one module for each kind."""
