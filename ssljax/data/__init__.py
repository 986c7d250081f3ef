"""Where rows come from, and which of them keep their labels."""
