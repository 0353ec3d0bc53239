"""The methods of MaxDataRcvd."""
