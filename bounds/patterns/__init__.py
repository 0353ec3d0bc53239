"""Column generation over the ways to fill a machine, for MCSS and MaxDataRcvd."""
