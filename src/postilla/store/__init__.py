"""What is stored: a database holds the truth, and Qdrant an index of it."""
