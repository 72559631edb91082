"""Alert rules, and the delivery of the alerts that they raise."""
