"""PDF in, and PDF or DOCX out."""
