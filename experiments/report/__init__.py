"""Tables, figures and pages, made from the run files."""
