"""Where rows come from, which of them keep their labels, and the order in which they are seen."""
