"""Models of MaxDataRcvd."""
