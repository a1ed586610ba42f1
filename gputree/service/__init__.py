"""The split search service, and its client. Only the server needs FastAPI and uvicorn."""
