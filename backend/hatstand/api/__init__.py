"""One blueprint per resource. Routes declare input and output, and delegate."""
