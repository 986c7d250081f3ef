"""Array routines that know nothing of learning from labels."""
