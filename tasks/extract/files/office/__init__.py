"""What the handlers for DOCX, XLSX and PPTX share."""
