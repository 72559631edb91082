"""Families of URLs that are not worth a request, such as a wiki's edit forms and print views."""
