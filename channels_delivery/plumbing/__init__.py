"""Plumbing that the outbox needs and the job engine shares. None of it knows of chats or jobs."""
