"""Tables: from a file to cells of text, to typed columns, to features."""
