"""Tables that compare results, and the HTML report."""
