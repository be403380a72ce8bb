"""Repos, which memories belong to, and checkouts, which code belongs to."""
