"""The one table that joins the measurements, and the audit that fills it."""
