"""Results as text, report rows and pages."""
